//! What a recording was made with, in words that are safe to share.

use crate::store::{Focus, frame_columns};
use crate::time::Span;

const PRESENT_MODES: [&str; 4] = ["Immediate", "Mailbox", "Vsync", "Relaxed vsync"];

/// What the game asked for in a range.
pub fn present_mode(focus: Focus<'_>, range: Span) -> Option<&'static str> {
    let mode = focus.raw_value(frame_columns::PRESENT_MODE, range)?;
    Some(PRESENT_MODES.get(mode as usize).filter(|_| mode.fract() == 0.0).unwrap_or(&"Changed"))
}

/// Names and values. A path is cut to its last part, since the rest often names the user.
pub fn facts(focus: Focus<'_>) -> Vec<(String, String)> {
    let (setup, stream) = (&focus.store.setup, focus.game());
    let refresh = focus.raw_value("display.refresh", Span::ALL).map(|hz| format!("{hz:.0} Hz"));
    let facts = [
        ("Game", stream.map(|stream| stream.name.clone())),
        ("GPU", setup.gpu.as_ref().map(|gpu| gpu.name.clone())),
        ("Kernel driver", setup.gpu.as_ref().map(|gpu| gpu.driver.clone())),
        ("Present mode", present_mode(focus, Span::ALL).map(str::to_owned)),
        ("Display", refresh),
    ];
    let stated = facts.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    let stated = stated.chain(setup.details.clone());
    stated.filter(|(_, value)| !value.is_empty()).map(|(name, value)| (name, without_folders(&value))).collect()
}

pub fn without_folders(text: &str) -> String {
    let is_path_at = |index: usize| {
        let is_word_start = text[..index].chars().next_back().is_none_or(|before| " \"'(=".contains(before));
        let rest = &text.as_bytes()[index..];
        is_word_start && matches!(rest, [b'/', b'!'..=u8::MAX, ..] | [b'~', b'/', ..] | [_, b':', b'\\' | b'/', ..])
    };
    let start = text.char_indices().map(|(index, _)| index).find(|index| is_path_at(*index));
    let folders = start.zip(text.rfind(['/', '\\']));
    folders.map_or_else(|| text.to_owned(), |(start, end)| format!("{}{}", &text[..start], &text[end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_lose_their_folders_and_other_text_is_kept() {
        for (text, shared) in [
            ("/home/ada lovelace/Games/quake", "quake"),
            (r"wine C:\Users\ada\game.exe", "wine game.exe"),
            ("Navi 32 [RX 7700 XT / 7800 XT]", "Navi 32 [RX 7700 XT / 7800 XT]"),
            ("GTX 1060/PCIe/SSE2", "GTX 1060/PCIe/SSE2"),
        ] {
            assert_eq!(without_folders(text), shared);
        }
    }
}
