//! `library`, `edit` and `delete`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use frameglass_backend::event::printable;
use frameglass_backend::import::{self, Purpose};
use frameglass_backend::session::{self, Listed, Notes, notes};

use super::range::Range;
use super::{Common, folders, table, tell, warn};

#[derive(clap::Args)]
pub struct Library {
    /// Words that must all be in the name, game, date, GPU, driver or note
    query: Vec<String>,
}

impl Library {
    pub fn execute(self, common: &Common) -> Result<()> {
        let folders = folders()?;
        let mut library = session::Library::list(&folders);
        library.describe(|| true);
        session::space_warning(&folders.library()).inspect(|warning| warn(warning));
        let found: Vec<_> = library.entries.iter().filter(|entry| entry.matches(&self.query.join(" "))).collect();
        common.print(&found, || {
            let with_name = |name: String, cells: [String; 8]| -> [String; 9] {
                std::array::from_fn(|index| index.checked_sub(1).map_or(&name, |index| &cells[index]).clone())
            };
            let name = |entry: &Listed| printable(&entry.path.file_name().unwrap_or_default().to_string_lossy());
            let rows = found.iter().map(|entry| with_name(name(entry), entry.cells()));
            let headings = with_name("File".to_owned(), Listed::HEADINGS.map(str::to_owned));
            let title = format!("{} of {} in {}", found.len(), library.entries.len(), folders.library().display());
            [vec![title], table((!found.is_empty()).then_some(headings).into_iter().chain(rows))].concat()
        })
    }
}

#[derive(clap::Args)]
pub struct Edit {
    file: PathBuf,
    /// Replace the note
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    #[command(flatten)]
    trim: Range,
    /// Leave out a range, such as 1:30..1:45; may be repeated
    #[arg(long, value_name = "FROM..TO", value_parser = Range::parse)]
    exclude: Vec<Range>,
    /// First undo the trim and all exclusions
    #[arg(long)]
    reset: bool,
}

impl Edit {
    pub fn execute(self, common: &Common) -> Result<()> {
        let store = import::open_whole(&self.file, &folders()?, Purpose::Numbers)?.store;
        let trim = self.trim.in_store(&store)?;
        let excluded = self.exclude.iter().map(|range| range.in_store(&store)).collect::<Result<Vec<_>>>()?;
        if self.note.is_some() || trim.is_some() || !excluded.is_empty() || self.reset {
            let remark = Notes::change(&self.file, |notes| {
                if self.reset {
                    (notes.trim, notes.excluded) = (None, Vec::new());
                }
                notes.text = self.note.unwrap_or_else(|| notes.text.clone());
                notes.trim = trim.or(notes.trim);
                notes.excluded.extend(excluded.into_iter().flatten());
            })?;
            remark.inspect(|remark| warn(remark));
        }
        let notes = Notes::load(&self.file)?;
        common.print(&notes, || {
            let range = |what, span| format!("{what}: {}", notes::describe(span, store.origin_ns()));
            let text = notes.text.lines().map(|line| format!("Note: {}", printable(line)));
            let trim = notes.trim.map(|span| range("Trimmed to", span));
            text.chain(trim).chain(notes.excluded.iter().map(|span| range("Excluded", *span))).collect()
        })
    }
}

#[derive(clap::Args)]
pub struct Delete {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Delete {
    pub fn execute(self) -> Result<()> {
        for path in &self.files {
            ensure!(!path.is_dir(), "{} is a folder, not a recording", path.display());
            session::delete(path, &folders()?)?;
            tell(format_args!("Moved {} to the trash", path.display()));
        }
        Ok(())
    }
}
