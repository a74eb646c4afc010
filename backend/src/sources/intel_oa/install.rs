//! Installs Intel's metric definitions, which Mesa publishes, for this user.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use super::definitions;
use super::device::{Device, Platform};
use crate::files::{self, FileError, Folders};
use crate::setup::{self, Order, Part, SetupError};

pub const PART: Part =
    Part { name: "intel-metrics", about: "Intel's metric definitions from Mesa, for every counter", install, remove };

const RELEASE_URL: &str = "https://archive.mesa3d.org/mesa-26.1.6.tar.xz";
const RELEASE_SHA256: &str = "5296b88a0f1e012e2cb9ada150a2bbadf728ca81e5a4fb2ab43c83a4d2158606";
const RELEASE_BYTES: u64 = 77_770_828;
const FOLDER_IN_MESA: &str = "src/intel/perf";

fn install(order: &Order<'_>) -> Result<String, SetupError> {
    let staging = setup::Staging::new(order.folders)?;
    let mut found = Found { folder: staging.new_folder(), files: 0, sets: 0, not_understood: 0 };
    files::create_folder(&found.folder)?;
    let from = order.from.unwrap_or(Path::new(RELEASE_URL));
    match from.to_str().filter(|text| text.starts_with("https://") || text.starts_with("http://")) {
        Some(url) => found.take_archive(Path::new(RELEASE_URL), download(url)?.as_slice())?,
        None if from.is_dir() => {
            let paths =
                [from.to_owned(), from.join(FOLDER_IN_MESA)].into_iter().flat_map(|folder| files::entries(&folder));
            paths
                .filter(|path| platform_of(path).is_some())
                .try_for_each(|path| found.take_file(&path, open(&path)?))?;
        }
        None if platform_of(from).is_some() => found.take_file(from, open(from)?)?,
        None => found.take_archive(from, open(from)?)?,
    }
    if found.files == 0 {
        return Err(FileError::refused(from, "holds none of Mesa's oa-*.xml files").into());
    }
    // Platforms that the source lacks keep what they have.
    let target = definitions::folder(order.folders);
    for old in files::with_extension(&target, "xml") {
        let kept = found.folder.join(old.file_name().unwrap_or_default());
        if !kept.exists() {
            fs::copy(&old, kept).map_err(FileError::io("keep", &old))?;
        }
    }
    staging.put_in_place(&target)?;
    let skipped = (found.not_understood > 0)
        .then(|| format!("; {} counters need a newer Frameglass and are left out", found.not_understood));
    Ok(format!(
        "Installed {} metric sets of {} kinds of GPU into {}{}",
        found.sets,
        found.files,
        target.display(),
        skipped.unwrap_or_default()
    ))
}

fn remove(folders: &Folders) -> Result<Vec<PathBuf>, FileError> {
    files::remove([definitions::folder(folders)])
}

fn open(path: &Path) -> Result<File, FileError> {
    File::open(path).map_err(FileError::io("open", path))
}

/// The pinned release, from wherever `url` has it.
fn download(url: &str) -> Result<Vec<u8>, SetupError> {
    let attempt = || -> io::Result<_> {
        let config = ureq::Agent::config_builder().timeout_connect(Some(std::time::Duration::from_secs(30)));
        let agent = config.timeout_global(Some(std::time::Duration::from_secs(3600))).build().new_agent();
        let body = agent.get(url).call().map_err(ureq::Error::into_io)?.into_body().into_reader();
        let mut bytes = Vec::new();
        body.take(RELEASE_BYTES + 1).read_to_end(&mut bytes)?;
        if setup::sha256(&bytes) != RELEASE_SHA256 {
            return Err(io::Error::other("it does not have the checksum of Mesa 26.1.6"));
        }
        Ok(bytes)
    };
    attempt().map_err(|error| {
        SetupError::Other(format!(
            "cannot download {url}: {error}\nFetch Mesa's source in another way and pass it with --from"
        ))
    })
}

fn platform_of(path: &Path) -> Option<&'static Platform> {
    let name = path.file_name()?.to_str()?.to_lowercase();
    Platform::all()
        .iter()
        .find(|platform| definitions::file_name(platform) == name.trim_end_matches(".xz").trim_end_matches(".gz"))
}

fn unpacked<'a>(path: &Path, file: impl Read + 'a) -> Box<dyn Read + 'a> {
    let file = BufReader::with_capacity(1 << 16, file);
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("xz") => Box::new(lzma_rust2::XzReader::new(file, true)),
        Some("gz" | "tgz") => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        _ => Box::new(file),
    }
}

struct Found {
    folder: PathBuf,
    files: usize,
    sets: usize,
    not_understood: usize,
}

impl Found {
    fn take_archive(&mut self, path: &Path, file: impl Read) -> Result<(), FileError> {
        let unreadable = |error: io::Error| {
            let cause = crate::event::printable(&error.to_string());
            FileError::refused(
                path,
                format!("is not a whole .tar, .tar.gz or .tar.xz archive: {}", &cause[..cause.floor_char_boundary(80)]),
            )
        };
        for entry in tar::Archive::new(unpacked(path, file)).entries().map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let inside = entry.path().map_err(unreadable)?.into_owned();
            self.take_file(&inside, entry)?;
        }
        Ok(())
    }

    /// Every equation is compiled first, so that what is installed is known to work.
    fn take_file(&mut self, path: &Path, file: impl Read) -> Result<(), FileError> {
        let Some(platform) = platform_of(path) else { return Ok(()) };
        let text = files::read_text(path, unpacked(path, file), definitions::LONGEST_FILE_MIB)?;
        let sets = definitions::parse(path, &text, &Device::fully_enabled(platform), |_| true)?;
        let target = self.folder.join(definitions::file_name(platform));
        if !target.exists() {
            (self.files, self.sets) = (self.files + 1, self.sets + sets.len());
            self.not_understood += sets.iter().map(|set| set.not_understood).sum::<usize>();
        }
        fs::write(&target, text).map_err(FileError::io("write", &target))
    }
}
