//! Reads the metric sets in one of Mesa's `oa-*.xml` files.

use std::path::{Path, PathBuf};

use roxmltree::{Document, Node};

use super::device::{Device, Platform};
use super::equation::number;
use super::layout::Layout;
use super::set::{Definition, Registers, Set, SetBuilder};
use crate::files::{self, FileError, Folders};

/// The largest of Mesa's files has 14 MB.
pub(super) const LONGEST_FILE_MIB: u64 = 64;

pub fn folder(folders: &Folders) -> PathBuf {
    folders.data.join("intel-metrics")
}

pub fn file_name(platform: &Platform) -> String {
    format!("oa-{}.xml", platform.name)
}

/// The installed file of a platform, if there is one.
pub fn installed(folders: &Folders, platform: &Platform) -> Option<PathBuf> {
    Some(folder(folders).join(file_name(platform))).filter(|path| path.exists())
}

/// The sets for which `is_wanted` holds, given their symbols.
pub fn load(path: &Path, device: &Device, is_wanted: impl FnMut(&str) -> bool) -> Result<Vec<Set>, FileError> {
    let file = std::fs::File::open(path).map_err(FileError::io("open", path))?;
    parse(path, &files::read_text(path, file, LONGEST_FILE_MIB)?, device, is_wanted)
}

pub fn parse(
    path: &Path,
    text: &str,
    device: &Device,
    mut is_wanted: impl FnMut(&str) -> bool,
) -> Result<Vec<Set>, FileError> {
    let error = |place: roxmltree::TextPos, message| FileError::Syntax {
        path: path.to_owned(),
        line: place.row as usize,
        column: place.col as usize,
        message,
    };
    let document = Document::parse(text).map_err(|cause| {
        let end = roxmltree::TextPos::new(text.lines().count().max(1) as u32, 1);
        let is_cut = matches!(cause, roxmltree::Error::UnexpectedEndOfStream | roxmltree::Error::UnclosedRootNode);
        error(if is_cut { end } else { cause.pos() }, format!("this is not well-formed XML: {cause}"))
    })?;
    let sets: Vec<_> = children(document.root_element(), "set").collect();
    let no_sets =
        sets.is_empty().then(|| Err((document.root_element(), "there is no metric set in this file".to_owned())));
    let wanted = sets.into_iter().filter(|set| is_wanted(set.attribute("symbol_name").unwrap_or_default()));
    let sets: Result<_, Located<'_>> = wanted.map(|set| read_set(set, device)).chain(no_sets).collect();
    sets.map_err(|(node, message)| error(document.text_pos_at(node.range().start), message))
}

type Located<'a> = (Node<'a, 'a>, String);

fn children<'a>(node: Node<'a, 'a>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.children().filter(move |child| child.has_tag_name(tag))
}

fn required<'a>(node: Node<'a, 'a>, name: &str) -> Result<&'a str, Located<'a>> {
    node.attribute(name).ok_or_else(|| (node, format!("this {} has no {name}", node.tag_name().name())))
}

fn read_set<'a>(set: Node<'a, 'a>, device: &Device) -> Result<Set, Located<'a>> {
    let is_media = set.attribute("oa_format").is_some_and(|format| format.contains("MPEC"));
    let mut builder = SetBuilder::new(device, if is_media { Layout::Media } else { device.platform.layout() });
    for counter in children(set, "counter") {
        let definition = Definition {
            symbol: required(counter, "symbol_name")?,
            name: required(counter, "name")?,
            description: counter.attribute("description").unwrap_or_default(),
            group: counter.attribute("mdapi_group").unwrap_or_default(),
            units: required(counter, "units")?,
            is_float: matches!(required(counter, "data_type")?, "float" | "double"),
            equation: required(counter, "equation")?,
            max: counter.attribute("max_equation"),
            availability: counter.attribute("availability"),
        };
        builder.add(&definition).map_err(|message| (counter, message))?;
    }
    let mut registers = Registers::default();
    for block in children(set, "register_config") {
        if !builder.is_available(block.attribute("availability")).map_err(|message| (block, message))? {
            continue;
        }
        let list = match required(block, "type")? {
            "NOA" => &mut registers.mux,
            "OA" => &mut registers.boolean,
            "FLEX" => &mut registers.flex,
            other => return Err((block, format!("there is no type of register \"{}\"", other.escape_debug()))),
        };
        // Of several blocks of one type, the last that is available counts, as in Mesa.
        *list = children(block, "register")
            .map(|register| Ok([word(register, "address")?, word(register, "value")?]))
            .collect::<Result<_, _>>()?;
    }
    Ok(builder.finish(required(set, "symbol_name")?, required(set, "hw_config_guid")?, registers))
}

fn word<'a>(register: Node<'a, 'a>, name: &str) -> Result<u32, Located<'a>> {
    number(required(register, name)?)
        .and_then(|value| value.try_into().ok())
        .ok_or_else(|| (register, format!("this register's {name} is not a 32-bit number")))
}
