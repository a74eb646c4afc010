//! What the window remembers between launches.

use serde::{Deserialize, Serialize};

use crate::files::{self, FileError, Folders};

const FILE_NAME: &str = "settings.ron";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The preset that was last chosen.
    pub preset: Option<String>,
}

impl Settings {
    pub fn load(folders: &Folders) -> Result<Self, FileError> {
        let path = folders.config.join(FILE_NAME);
        if path.exists() { files::load_ron(&path) } else { Ok(Self::default()) }
    }

    /// A damaged file is left as it is, and its error returned.
    pub fn change(folders: &Folders, change: impl FnOnce(&mut Self)) -> Result<(), FileError> {
        let mut settings = Self::load(folders)?;
        change(&mut settings);
        files::save_ron(&folders.config.join(FILE_NAME), &settings)
    }
}
