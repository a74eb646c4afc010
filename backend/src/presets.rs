//! Named lists of counters: the built-in ones, and the user's, which are one RON file each.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::counter::{Custom, Pick, search};
use crate::files::{self, FileError, Folders};
use crate::gpu::Gpu;
use crate::monitor::Rate;
use crate::sources::perf_monitor::Family;

pub const DEFAULT: &str = "Overview";

type BuiltIn = [(&'static str, &'static str)];

const CPU: (&str, &str) = ("CPU", include_str!("../../presets/cpu.ron"));
const SENSORS: (&str, &str) = ("Sensors", include_str!("../../presets/sensors.ron"));

const USUAL: &BuiltIn = &[
    (DEFAULT, include_str!("../../presets/overview.ron")),
    ("Shaders", include_str!("../../presets/shaders.ron")),
    ("Memory", include_str!("../../presets/memory.ron")),
    ("Stages", include_str!("../../presets/stages.ron")),
    CPU,
    SENSORS,
];

/// Intel's GPUs count other things, so they have presets of their own.
const INTEL: &BuiltIn = &[
    (DEFAULT, include_str!("../../presets/intel/overview.ron")),
    ("Shaders", include_str!("../../presets/intel/shaders.ron")),
    ("Memory", include_str!("../../presets/intel/memory.ron")),
    ("Geometry", include_str!("../../presets/intel/geometry.ron")),
    ("Pixels", include_str!("../../presets/intel/pixels.ron")),
    CPU,
    SENSORS,
];

const AMD: &BuiltIn = &[
    (DEFAULT, include_str!("../../presets/amd/overview.ron")),
    ("Blocks", include_str!("../../presets/amd/blocks.ron")),
    ("Memory", include_str!("../../presets/amd/memory.ron")),
    CPU,
    SENSORS,
];

/// Each fits the slots of every chip of its family in one pass.
fn of_nouveau(family: Family) -> &'static BuiltIn {
    macro_rules! presets {
        ($($name:expr => $file:literal),*) => {
            &[$(($name, include_str!(concat!("../../presets/nouveau/", $file, ".ron"))),)* CPU, SENSORS]
        };
    }
    match family {
        Family::Tesla => presets![DEFAULT => "tesla-overview", "Shaders" => "tesla-shaders"],
        Family::Fermi => presets![
            DEFAULT => "fermi-overview", "Shaders" => "fermi-shaders", "Occupancy" => "fermi-occupancy",
            "Memory" => "fermi-memory"
        ],
        Family::Kepler => presets![DEFAULT => "overview", "Shaders" => "shaders", "Memory" => "kepler-memory"],
        Family::Maxwell => presets![
            DEFAULT => "overview", "Shaders" => "shaders", "Branches" => "maxwell-branches", "Memory" => "maxwell-memory"
        ],
    }
}

const EXTENSION: &str = "ron";
const LONGEST_NAME: usize = 60;
const MOST_TRACKS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// Without one, each source runs at its usual rate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate_hz: Option<Rate>,
    pub tracks: Vec<Pick>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub formulas: Vec<Custom>,
}

impl Preset {
    pub fn export(&self, path: &Path) -> Result<(), FileError> {
        if path.exists() && Entry::of_file(path.to_owned()).load().is_err() {
            return Err(FileError::refused(path, "exists and is not a preset, so it is not replaced"));
        }
        files::save_ron(path, self)
    }
}

pub fn is_preset(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(EXTENSION))
}

#[derive(Debug, thiserror::Error)]
pub enum PresetError {
    #[error("there is no preset \"{}\"{}", name.escape_debug(), search::suggestion(nearest))]
    Unknown { name: String, nearest: Vec<String> },
    #[error("{0}")]
    BadName(String),
    #[error(transparent)]
    File(#[from] FileError),
}

/// A preset that exists, and may or may not be readable.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub name: String,
    origin: Origin,
}

#[derive(Clone, Debug, PartialEq)]
enum Origin {
    BuiltIn(&'static str),
    File(PathBuf),
}

impl Entry {
    fn of_file(path: PathBuf) -> Self {
        Self { name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), origin: Origin::File(path) }
    }

    pub fn is_built_in(&self) -> bool {
        matches!(self.origin, Origin::BuiltIn(_))
    }

    pub fn load(&self) -> Result<Preset, FileError> {
        match &self.origin {
            Origin::BuiltIn(text) => files::parse_ron(Path::new(&self.name), text),
            Origin::File(path) => match files::load_ron::<Preset>(path)? {
                preset if preset.tracks.len().max(preset.formulas.len()) > MOST_TRACKS => Err(FileError::refused(
                    path,
                    format!("has more than the limit of {MOST_TRACKS} tracks or formulas"),
                )),
                preset => Ok(preset),
            },
        }
    }

    fn own_path(&self) -> Result<&Path, PresetError> {
        match &self.origin {
            Origin::BuiltIn(_) => {
                Err(PresetError::BadName(format!("\"{}\" is a built-in preset; choose another name", self.name)))
            }
            Origin::File(path) => Ok(path),
        }
    }
}

pub struct Presets {
    folder: PathBuf,
    built_in: &'static BuiltIn,
}

impl Presets {
    pub fn new(folders: &Folders) -> Self {
        Self { folder: folders.presets(), built_in: USUAL }
    }

    /// With the built-in presets that suit a GPU.
    pub fn for_gpu(self, gpu: Option<&Gpu>) -> Self {
        if let Some(family) = gpu.and_then(Family::of_gpu) {
            return Self { built_in: of_nouveau(family), ..self };
        }
        let built_in = match gpu {
            Some(gpu) if gpu.has_intel_driver() => INTEL,
            Some(gpu) if gpu.has_amd_driver() => AMD,
            _ => USUAL,
        };
        Self { built_in, ..self }
    }

    pub fn list(&self) -> Vec<Entry> {
        let built_in =
            self.built_in.iter().map(|&(name, text)| Entry { name: name.to_owned(), origin: Origin::BuiltIn(text) });
        built_in.chain(files::with_extension(&self.folder, EXTENSION).into_iter().map(Entry::of_file)).collect()
    }

    /// Finds a preset by name, in any letter case. A user's file wins over a built-in preset of the same name.
    pub fn named(&self, name: &str) -> Option<Entry> {
        self.list().into_iter().rfind(|entry| entry.name.to_lowercase() == name.trim().to_lowercase())
    }

    /// Finds a preset by name, or by the path of its file.
    pub fn find(&self, name: &str) -> Result<Entry, PresetError> {
        let is_path = name.contains('/') || Path::new(name).is_file();
        self.named(name).or_else(|| is_path.then(|| Entry::of_file(name.into()))).ok_or_else(|| PresetError::Unknown {
            name: name.to_owned(),
            nearest: search::nearest(name, self.list().iter().map(|entry| entry.name.as_str())),
        })
    }

    /// Replaces a preset of the same name, unless that one is broken: its owner may want to repair it.
    pub fn save(&self, name: &str, preset: &Preset) -> Result<Entry, PresetError> {
        let path = match self.named(name) {
            Some(existing) => existing.load().map_err(PresetError::from).and(existing.own_path())?.to_owned(),
            None => self.path_for(name)?,
        };
        files::save_ron(&path, preset)?;
        Ok(Entry::of_file(path))
    }

    /// Makes room for `save` if the user's preset of this name is damaged. Returns where it went.
    pub fn set_aside_if_damaged(&self, name: &str) -> Result<Option<String>, FileError> {
        let Some(entry @ Entry { origin: Origin::File(path), .. }) = &self.named(name) else { return Ok(None) };
        Ok(files::or_set_aside(path, entry.load())?.1)
    }

    /// Copies a preset's file in, under a name that is free.
    pub fn import(&self, path: &Path) -> Result<Entry, PresetError> {
        let (entry, mut number) = (Entry::of_file(path.to_owned()), 1);
        let (preset, mut name) = (entry.load()?, entry.name.clone());
        while self.named(&name).is_some_and(|known| known.is_built_in() || known.load().ok().as_ref() != Some(&preset))
        {
            number += 1;
            name = format!("{} {number}", entry.name);
        }
        self.save(&name, &preset)
    }

    pub fn rename(&self, entry: &Entry, name: &str) -> Result<Entry, PresetError> {
        if let Some(other) = self.named(name).filter(|other| other != entry) {
            return Err(PresetError::BadName(format!("there is a preset \"{}\" already", other.name)));
        }
        let (from, to) = (entry.own_path()?, self.path_for(name)?);
        std::fs::rename(from, &to).map_err(FileError::io("rename", from))?;
        Ok(Entry::of_file(to))
    }

    pub fn delete(&self, entry: &Entry) -> Result<(), PresetError> {
        let path = entry.own_path()?;
        Ok(std::fs::remove_file(path).map_err(FileError::io("delete", path))?)
    }

    fn path_for(&self, name: &str) -> Result<PathBuf, PresetError> {
        let name = name.trim();
        let fault = if name.is_empty() {
            "a preset needs a name".to_owned()
        } else if name.chars().count() > LONGEST_NAME {
            format!("a preset's name can have at most {LONGEST_NAME} characters")
        } else if name.starts_with('.') || name.contains(|character: char| character == '/' || character.is_control()) {
            "a preset's name is its file's name, so it cannot hold / or start with a dot".to_owned()
        } else {
            return Ok(self.folder.join(format!("{name}.{EXTENSION}")));
        };
        Err(PresetError::BadName(fault))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counter::Scale;

    fn presets() -> (tempfile::TempDir, Presets) {
        let folder = tempfile::tempdir().unwrap();
        let presets = Presets { folder: folder.path().to_owned(), built_in: USUAL };
        (folder, presets)
    }

    fn mine() -> Preset {
        let tracks = vec![Pick::plain("gpu.busy"), Pick { scale: Scale::PercentOfMax, ..Pick::plain("gpu.power") }];
        let formulas = vec!["Heat=gpu.temp - 20".parse().unwrap()];
        Preset { description: String::new(), rate_hz: Some(Rate::try_from(250.0).unwrap()), tracks, formulas }
    }

    #[test]
    fn a_preset_is_saved_renamed_and_deleted() {
        let (_folder, presets) = presets();
        let saved = presets.save("Ultra 1.5x", &mine()).unwrap();
        let renamed = presets.rename(&saved, "Größer").unwrap();
        assert_eq!(presets.find("GRÖßER").unwrap().load().unwrap(), mine());
        assert!(presets.find("Ultra 1.5x").is_err());
        presets.delete(&renamed).unwrap();
        assert!(presets.list().iter().all(Entry::is_built_in));
    }

    #[test]
    fn an_import_keeps_the_layout_and_replaces_nothing() {
        let ((_folder, presets), elsewhere) = (presets(), tempfile::tempdir().unwrap());
        let (mut preset, path) = (mine(), elsewhere.path().join("overview.ron"));
        preset.tracks[1].look = crate::counter::Look { height: Some(90), overlaid: true, ..Default::default() };
        preset.export(&path).unwrap();
        let imported = [(); 2].map(|()| presets.import(&path).unwrap());
        assert_eq!((&*imported[0].name, &*imported[1].name), ("overview 2", "overview 2"));
        assert_eq!(imported[0].load().unwrap(), preset);
    }

    #[test]
    fn no_name_escapes_the_folder_or_takes_another_preset() {
        let (_folder, presets) = presets();
        let saved = presets.save("one", &mine()).unwrap();
        presets.save("two", &Preset::default()).unwrap();
        for name in ["", " ", "../up", "a/b", "overview"] {
            assert!(presets.save(name, &mine()).is_err(), "{name}");
        }
        assert!(presets.rename(&saved, "TWO").is_err());
        assert_eq!(presets.find("two").unwrap().load().unwrap(), Preset::default());
    }

    #[test]
    fn a_broken_preset_names_its_place_and_is_left_alone() {
        let (folder, presets) = presets();
        let (path, text) = (folder.path().join("bad.ron"), "(\n  tracks: [\n    (counter: 5),\n  ],\n)");
        std::fs::write(&path, text).unwrap();
        let error = presets.find("bad").unwrap().load().unwrap_err().to_string();
        assert!(error.starts_with(&format!("{}:3:15: ", path.display())), "{error}");
        assert!(presets.save("bad", &mine()).is_err());
        assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
    }

    #[test]
    fn a_preset_saved_by_a_windows_editor_reads_the_same() {
        let (folder, presets) = presets();
        let text = "\u{feff}(\r\n  tracks: [(counter: \"gpu.busy\")],\r\n)\r\n";
        std::fs::write(folder.path().join("utf8.RON"), text).unwrap();
        std::fs::write(
            folder.path().join("utf16.ron"),
            text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        )
        .unwrap();
        for name in ["utf8", "utf16"] {
            assert_eq!(presets.find(name).unwrap().load().unwrap().tracks, [Pick::plain("gpu.busy")]);
        }
    }
}
