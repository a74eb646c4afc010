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

    /// Returns where a damaged file was put aside, if it was.
    pub fn change(folders: &Folders, change: impl FnOnce(&mut Self)) -> Result<Option<String>, FileError> {
        let path = folders.config.join(FILE_NAME);
        let (mut settings, remark) = files::or_set_aside(&path, Self::load(folders))?;
        change(&mut settings);
        files::save_ron(&path, &settings).map(|()| remark)
    }
}
