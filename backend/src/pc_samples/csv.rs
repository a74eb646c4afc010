//! `PREFIX_pc_sampling_stochastic.csv` and `PREFIX_pc_sampling_host_trap.csv`, and the kernel trace beside them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Builder, Record};
use crate::event::printable;
use crate::files::{FileError, entries};
use crate::import::sheet::{End, Sheet};

const COLUMNS: [&str; 4] = ["Sample_Timestamp", "Exec_Mask", "Dispatch_Id", "Instruction"];
const STOCHASTIC_COLUMNS: [&str; 4] = ["Wave_Issued_Instruction", "Instruction_Type", "Stall_Reason", "Wave_Count"];
const TRACE_COLUMNS: [&str; 2] = ["Dispatch_Id", "Kernel_Name"];

/// One column may be missing, so that reading can say which.
pub fn find(path: &Path) -> Option<Sheet> {
    Sheet::open(path, |header| COLUMNS.iter().filter(|name| header.column(name).is_none()).count() <= 1)
}

pub fn find_trace(path: &Path) -> Option<Sheet> {
    Sheet::open(path, |header| header.has(&TRACE_COLUMNS))
}

fn columns<const COUNT: usize>(sheet: &Sheet, names: [&str; COUNT]) -> Result<[usize; COUNT], FileError> {
    match names.iter().find(|name| sheet.header.column(name).is_none()) {
        Some(name) => Err(FileError::refused(Path::new(""), format!("has no column {name}"))),
        None => Ok(names.map(|name| sheet.header.column(name).unwrap_or_default())),
    }
}

pub fn read(sheet: Sheet, builder: &mut Builder) -> Result<(), FileError> {
    let [time, mask, dispatch, instruction] = columns(&sheet, COLUMNS)?;
    let comment = sheet.header.column("Instruction_Comment").unwrap_or(usize::MAX);
    let is_stochastic = STOCHASTIC_COLUMNS.iter().any(|name| sheet.header.column(name).is_some());
    let stochastic = is_stochastic.then(|| columns(&sheet, STOCHASTIC_COLUMNS)).transpose()?;
    let (mut codes, mut key) = (HashMap::<String, u32>::new(), String::new());
    let end = sheet.rows(|row| {
        key.clear();
        key.extend([row.raw(instruction), "\n", row.raw(comment)]);
        let code = codes.get(&key).copied().unwrap_or_else(|| {
            *codes.entry(key.clone()).or_insert(builder.code(&row.text(instruction), &row.text(comment)))
        });
        let (time_ns, exec_mask, dispatch) = (row.integer(time)?, row.integer(mask)?, (0, row.integer(dispatch)?));
        let mut record = Record { time_ns, exec_mask, dispatch, code, state: None, waves: 0 };
        if let Some([issued, kind, reason, waves]) = stochastic {
            let (has_issued, column) = match row.integer(issued)? {
                0 => (false, reason),
                1 => (true, kind),
                _ => return Err(row.wrong(issued, "0 or 1")),
            };
            let name = Some(row.raw(column)).filter(|name| !name.is_empty()).ok_or_else(|| row.wrong(column, "a name"));
            (record.state, record.waves) = (Some((has_issued, name?)), row.integer(waves)?);
        }
        builder.add(record).map_err(|what| row.refused(what))
    })?;
    builder.remarks.extend((end == End::Cut).then(|| "The file's last row is cut short, and is left out".to_owned()));
    Ok(())
}

fn trace_beside(samples: &Path) -> Option<PathBuf> {
    let name_of = |path: &Path| Some(path.file_name()?.to_string_lossy().to_lowercase());
    let wanted = format!("{}kernel_trace.csv", name_of(samples)?.rsplit_once("pc_sampling")?.0);
    entries(std::path::absolute(samples).ok()?.parent()?).find(|path| name_of(path).is_some_and(|name| name == wanted))
}

/// The samples are worth having without the names of their kernels, so a failure is only remarked on.
pub fn join_kernel_trace(samples: &Path, builder: &mut Builder) {
    let mut names = HashMap::<String, Arc<str>>::new();
    let mut read = |path: PathBuf| {
        let sheet = find_trace(&path).ok_or_else(|| FileError::refused(&path, "is not a kernel trace"))?;
        let [dispatch, kernel] = columns(&sheet, TRACE_COLUMNS)?;
        sheet.rows(|row| {
            let name = names.entry(row.text(kernel)).or_insert_with_key(|name| printable(name).into());
            builder.kernels.insert((0, row.integer(dispatch)?), name.clone());
            Ok(())
        })
    };
    let remark = match trace_beside(samples).map(&mut read) {
        Some(Ok(_)) => return,
        Some(Err(error)) => format!("Kernel names are missing: {error}"),
        None => "Kernels have no names, since no kernel_trace.csv with the same prefix lies beside the file; \
                 rocprofv3 writes one with --kernel-trace"
            .to_owned(),
    };
    builder.remarks.push(remark);
}
