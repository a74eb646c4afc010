//! Which programs the probe leaves alone.

/// Set to anything, it keeps the Vulkan loader from loading the installed layer. Unless it is `ONLY_INSTALLED`, it
/// also switches off a probe that was loaded some other way.
pub const DISABLE_VARIABLE: &str = "FRAMEGLASS_DISABLE";
pub const ONLY_INSTALLED: &str = "installed-layer";

/// The path of the never-attach list, where that is not `LIST_NAME` in the configuration folder.
pub const LIST_VARIABLE: &str = "FRAMEGLASS_NEVER_ATTACH";
pub const LIST_NAME: &str = "never-attach.txt";
/// Applies while there is no such file.
pub const USUAL_LIST: &str = include_str!("never-attach.txt");
pub const LONGEST_LIST_BYTES: usize = 1 << 16;

pub fn is_disabled() -> bool {
    std::env::var_os(DISABLE_VARIABLE).is_some_and(|value| value != ONLY_INSTALLED)
}

/// The last part of a Linux or Windows path.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

pub fn is_windows_program(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("exe"))
}

/// The name of a program, from its `/proc/PID/cmdline`. Under Wine or Mono that is the `.exe`, and not its loader.
pub fn program_name(command_line: &str) -> &str {
    let mut arguments = command_line.split('\0');
    let first = arguments.next().unwrap_or_default();
    // Chromium rewrites its command line as one string.
    let program = file_name(first.split(" --").next().unwrap_or(first));
    let is_loader = ["wine", "wine64", "wine-preloader", "wine64-preloader", "mono"].contains(&program);
    arguments.find(|argument| is_loader && is_windows_program(argument)).map_or(program, file_name)
}

pub fn names(list: &str) -> impl Iterator<Item = &str> {
    let lines = list.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim);
    let entries = lines.filter(|line| !line.starts_with('#')).filter_map(|line| line.split(" #").next());
    entries.map(|entry| file_name(entry.trim().trim_matches(['"', '\'']))).filter(|name| !name.is_empty())
}

pub fn is_listed(list: &str, program: &str) -> bool {
    names(list).any(|name| name.eq_ignore_ascii_case(program))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_game_is_named_after_its_exe() {
        assert_eq!(program_name("Z:\\Games\\Half Life\\hl2.exe\0-novid\0"), "hl2.exe");
        assert_eq!(program_name("/proton/wine64-preloader\0/proton/wine64\0C:\\a\\Game.EXE\0"), "Game.EXE");
        assert_eq!(program_name("/usr/bin/editor\0notes.exe\0"), "editor");
        assert_eq!(program_name("/steam/steamwebhelper --type=gpu --log=/tmp/x\0"), "steamwebhelper");
    }

    #[test]
    fn the_list_is_read_as_people_type_it() {
        let list = "\u{feff}one\r\n# two\r\n\r\n  \"C:\\Games\\Three 3.exe\"  # kicks me\r/usr/bin/four\t";
        assert_eq!(names(list).collect::<Vec<_>>(), ["one", "Three 3.exe", "four"]);
        assert!(is_listed(list, "three 3.EXE") && !is_listed(list, "two") && !is_listed(list, ""));
    }
}
