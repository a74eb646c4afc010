//! What the window remembers between launches.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::alerts::Alert;
use crate::files::{self, FileError, Folders};
use crate::presets::Preset;

const FILE_NAME: &str = "settings.ron";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The preset that was last chosen.
    pub preset: Option<String>,
    /// A Tesla GPU's shader clock, which nouveau tells only to root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shader_clock_mhz: Option<u32>,
    /// How much "Save the last minutes" saves.
    pub last_minutes: Minutes,
    pub hotkeys: Hotkeys,
    /// The live view's tracks, if they were no longer the preset's when the window closed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layout: Option<Preset>,
    /// The name of a preset for each game that has one.
    pub game_presets: BTreeMap<String, String>,
    pub alerts: Vec<Alert>,
    /// Counter ids.
    pub favourites: Vec<String>,
    /// The latest first.
    pub recent_files: Vec<PathBuf>,
    pub theme: Theme,
    pub window: WindowState,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Theme {
    #[default]
    Dark,
    Light,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WindowState {
    /// In the desktop's units.
    pub size: [f32; 2],
    pub is_maximized: bool,
    pub zoom: f32,
    pub browser_width: f32,
    pub statistics_width: f32,
}

impl Default for WindowState {
    fn default() -> Self {
        Self { size: [1280.0, 800.0], is_maximized: false, zoom: 1.0, browser_width: 264.0, statistics_width: 216.0 }
    }
}

impl WindowState {
    /// No file can make the window unusable.
    pub fn or_usual(self) -> Self {
        let lengths = [self.size[0], self.size[1], self.browser_width, self.statistics_width];
        let is_usable =
            lengths.iter().all(|length| (100.0..16_000.0).contains(length)) && (0.5..=4.0).contains(&self.zoom);
        if is_usable { self } else { Self::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct Minutes(u32);

impl Default for Minutes {
    fn default() -> Self {
        Self(5)
    }
}

impl TryFrom<u32> for Minutes {
    type Error = &'static str;

    fn try_from(minutes: u32) -> Result<Self, Self::Error> {
        (1..=60).contains(&minutes).then_some(Self(minutes)).ok_or("give 1 to 60 minutes")
    }
}

impl From<Minutes> for u32 {
    fn from(minutes: Minutes) -> Self {
        minutes.0
    }
}

impl Minutes {
    pub fn duration(self) -> std::time::Duration {
        std::time::Duration::from_mins(self.0.into())
    }
}

/// Empty text turns one off. The usual ones are clear of Steam's and MangoHud's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hotkeys {
    pub record: String,
    pub mark: String,
    pub save: String,
}

impl Default for Hotkeys {
    fn default() -> Self {
        let [record, mark, save] = ["F6", "F7", "F8"].map(|key| format!("CTRL+SHIFT+{key}"));
        Self { record, mark, save }
    }
}

impl Settings {
    pub fn load(folders: &Folders) -> Result<Self, FileError> {
        let path = folders.config.join(FILE_NAME);
        if path.exists() { files::load_ron(&path) } else { Ok(Self::default()) }
    }

    /// Returns where a damaged file was put aside, if it was.
    pub fn change(folders: &Folders, change: impl FnOnce(&mut Self)) -> Result<Option<String>, FileError> {
        let path = folders.config.join(FILE_NAME);
        let (mut settings, remark) = files::or_set_aside(&path, Self::load(folders))?;
        change(&mut settings);
        files::save_ron(&path, &settings).map(|()| remark)
    }
}
