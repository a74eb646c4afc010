//! What makes Frameglass a known program: the menu entry, the icon, the type of its files, man pages and completions.

use std::path::{Path, PathBuf};

use clap::CommandFactory;
use clap_complete::{Generator, Shell};
use frameglass_backend::files::{self, FileError, Folders};
use frameglass_backend::setup::{Order, Part, SetupError};

use super::APP_ID;
use crate::cli::Arguments;

pub const ICON: &[u8] = include_bytes!("../../../assets/icon.png");
const FILE_TYPE: &str = "application/x-frameglass";

pub const PART: Part = Part {
    name: "desktop",
    about: "The menu entry, which hotkeys on Wayland need, with the icon, file type, man pages and completions",
    install,
    remove,
};

/// The specification's quoting, inside its escapes for any text.
fn quoted(program: &str) -> String {
    let escape = |letter| match letter {
        '"' | '`' | '$' => format!(r"\\{letter}"),
        '\\' => r"\\\\".to_owned(),
        '%' => "%%".to_owned(),
        '\n' => r"\n".to_owned(),
        _ => letter.to_string(),
    };
    format!("\"{}\"", program.chars().map(escape).collect::<String>())
}

fn menu_entry(program: &str) -> String {
    format!(
        "[Desktop Entry]\nType=Application\nName=Frameglass\nGenericName=GPU performance monitor\n\
         Comment=See what limits a game, and why it stuttered\nExec={} %F\nIcon={APP_ID}\n\
         Categories=System;Monitor;\nKeywords=FPS;frame time;stutter;benchmark;\nMimeType={FILE_TYPE};\n",
        quoted(program)
    )
}

fn file_type() -> String {
    format!(
        "<mime-info xmlns=\"http://www.freedesktop.org/standards/shared-mime-info\">\n\
         <mime-type type=\"{FILE_TYPE}\"><comment>Frameglass session</comment><icon name=\"{APP_ID}\"/>\
         <glob pattern=\"*.frameglass\"/></mime-type>\n</mime-info>\n"
    )
}

fn add_man_pages(command: &clap::Command, files: &mut Vec<(String, Vec<u8>)>) {
    let (page, mut text) = (clap_mangen::Man::new(command.clone()), Vec::new());
    page.render(&mut text).expect("memory can be written to");
    files.push((format!("man/man1/{}", page.get_filename()), text));
    command.get_subcommands().for_each(|command| add_man_pages(command, files));
}

/// By their paths under a `share` folder.
fn all_files(program: &str) -> Vec<(String, Vec<u8>)> {
    let mut command = Arguments::command().bin_name("frameglass").disable_help_subcommand(true);
    command.build();
    let mut files = vec![
        (format!("applications/{APP_ID}.desktop"), menu_entry(program).into()),
        (format!("icons/hicolor/256x256/apps/{APP_ID}.png"), ICON.into()),
        (format!("mime/packages/{APP_ID}.xml"), file_type().into()),
    ];
    for (shell, path) in [
        (Shell::Bash, "bash-completion/completions/frameglass"),
        (Shell::Fish, "fish/vendor_completions.d/frameglass.fish"),
        (Shell::Zsh, "zsh/vendor-completions/_frameglass"),
    ] {
        let mut script = Vec::new();
        shell.generate(&command, &mut script);
        files.push((path.to_owned(), script));
    }
    add_man_pages(&command, &mut files);
    files
}

pub fn write(share: &Path, program: &str) -> Result<(), FileError> {
    all_files(program).iter().try_for_each(|(path, bytes)| files::save(&share.join(path), bytes))
}

/// A desktop without these tools has no caches for them to bring up to date.
fn refresh_caches(share: &Path) {
    for (tool, folder) in [("update-mime-database", "mime"), ("update-desktop-database", "applications")] {
        let _ = std::process::Command::new(tool).arg(share.join(folder)).output();
    }
}

fn install(order: &Order<'_>) -> Result<String, SetupError> {
    order.refuse_source()?;
    let program = std::env::current_exe().map_err(FileError::io("find", Path::new("this program")))?;
    write(order.folders.data_home(), &program.to_string_lossy())?;
    refresh_caches(order.folders.data_home());
    Ok(format!("Frameglass is in your menu, and opens .frameglass files. Both start {}", program.display()))
}

fn remove(folders: &Folders) -> Result<Vec<PathBuf>, FileError> {
    let removed = files::remove(all_files("").into_iter().map(|(path, _)| folders.data_home().join(path)));
    refresh_caches(folders.data_home());
    removed
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_path_stays_one_word_of_the_menu_entry() {
        assert_eq!(super::quoted(r#"/my "$a" \ 5%"#), r#""/my \\"\\$a\\" \\\\ 5%%""#);
    }
}
