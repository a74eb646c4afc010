//! What the window remembers between launches.

use serde::{Deserialize, Serialize};

use crate::files::{self, FileError, Folders};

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
