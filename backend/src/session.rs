//! Session files: MCAP records that are appended as recording goes on. `docs/file-formats.md` is their specification.

use serde::{Deserialize, Serialize};

pub use library::{Library, Listed, delete, new_name};
pub use notes::Notes;
pub(crate) use reader::CUT_SHORT;
pub use reader::{Recording, is_session};
pub use save::save;
pub use space::{SpaceWatch, space_warning};
pub use writer::{Destination, Writer};

use crate::event::{Gap, Marker, Setup, TableSpec};

mod codec;
pub mod details;
mod library;
pub mod notes;
mod reader;
mod records;
mod save;
pub(crate) mod shelf;
mod space;
pub mod suspend;
#[cfg(test)]
mod tests;
mod writer;

pub const EXTENSION: &str = "frameglass";

const PROFILE_PREFIX: &str = "frameglass-session/";
const FORMAT_VERSION: u32 = 1;

const NOTES_TOPIC: &str = "notes";
const ROWS_TOPIC_PREFIX: &str = "rows/";
const SUMMARIES_TOPIC_PREFIX: &str = "summaries/";

const MOST_ROWS_IN_MESSAGE: usize = 512;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Note {
    Setup(Setup),
    Table(std::sync::Arc<TableSpec>),
    Gap(Gap),
    Marker(Marker),
}
