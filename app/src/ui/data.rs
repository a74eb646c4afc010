//! Where a page's samples come from: the monitor or a file.

use std::borrow::Cow;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use frameglass_backend::counter::Catalogue;
use frameglass_backend::monitor::Monitor;
use frameglass_backend::session::Recording;
use frameglass_backend::store::Store;

#[derive(Clone)]
pub enum Data {
    Live(Arc<Monitor>),
    File(Arc<OpenFile>),
}

pub struct OpenFile {
    /// The demo has none.
    pub path: Option<PathBuf>,
    pub recording: Recording,
    pub catalogue: Arc<Catalogue>,
}

impl Data {
    pub fn store(&self) -> Box<dyn Deref<Target = Store> + '_> {
        match self {
            Self::Live(monitor) => Box::new(monitor.store()),
            Self::File(file) => Box::new(&file.recording.store),
        }
    }

    /// For slow work, which must not keep the collector waiting.
    pub fn snapshot(&self) -> Cow<'_, Store> {
        match self {
            Self::Live(monitor) => Cow::Owned(monitor.snapshot()),
            Self::File(file) => Cow::Borrowed(&file.recording.store),
        }
    }

    pub fn path(&self) -> Option<&PathBuf> {
        match self {
            Self::Live(_) => None,
            Self::File(file) => file.path.as_ref(),
        }
    }

    pub fn catalogue(&self) -> Arc<Catalogue> {
        match self {
            Self::Live(monitor) => monitor.catalogue(),
            Self::File(file) => file.catalogue.clone(),
        }
    }

    pub fn monitor(&self) -> Option<&Arc<Monitor>> {
        match self {
            Self::Live(monitor) => Some(monitor),
            Self::File(_) => None,
        }
    }

    pub fn is_replay(&self) -> bool {
        matches!(self, Self::File(file) if file.path.is_none())
    }

    pub fn name(&self) -> String {
        match self {
            Self::Live(_) => "Live".to_owned(),
            Self::File(file) => file
                .path
                .as_ref()
                .and_then(|path| path.file_stem())
                .map_or("Demo replay".into(), |stem| stem.to_string_lossy().into()),
        }
    }
}
