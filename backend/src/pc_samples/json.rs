//! `PREFIX_results.json`, which holds the samples, the dispatches and the kernels' names of each process.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::{Builder, Record};
use crate::event::printable;
use crate::files::FileError;
use crate::import::sheet;

#[derive(Deserialize)]
struct Results<'a> {
    #[serde(rename = "rocprofiler-sdk-tool", borrow)]
    processes: Vec<Process<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Process<'a> {
    strings: Strings,
    kernel_symbols: Vec<Symbol>,
    #[serde(borrow)]
    buffer_records: Records<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Strings {
    pc_sample_instructions: Vec<String>,
    pc_sample_comments: Vec<String>,
}

#[derive(Deserialize)]
struct Symbol {
    kernel_id: u64,
    formatted_kernel_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Records<'a> {
    kernel_dispatch: Vec<Dispatch>,
    #[serde(borrow)]
    pc_sample_stochastic: Vec<Entry<'a>>,
    #[serde(borrow)]
    pc_sample_host_trap: Vec<Entry<'a>>,
}

#[derive(Deserialize)]
struct Dispatch {
    dispatch_info: DispatchInfo,
}

#[derive(Deserialize)]
struct DispatchInfo {
    dispatch_id: u64,
    kernel_id: u64,
}

#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(borrow)]
    record: Sample<'a>,
    /// -1 if the instruction could not be decoded.
    inst_index: i64,
}

#[derive(Deserialize)]
struct Sample<'a> {
    timestamp: u64,
    exec_mask: u64,
    dispatch_id: u64,
    wave_issued: Option<u8>,
    #[serde(default)]
    wave_cnt: u64,
    #[serde(default, borrow)]
    inst_type: Cow<'a, str>,
    #[serde(default, borrow)]
    snapshot: Snapshot<'a>,
}

#[derive(Default, Deserialize)]
struct Snapshot<'a> {
    #[serde(borrow)]
    stall_reason: Cow<'a, str>,
}

pub fn is_results(path: &Path) -> bool {
    sheet::first_piece(path).is_some_and(|start| start.contains("\"rocprofiler-sdk-tool\""))
}

pub fn read(path: &Path, builder: &mut Builder) -> Result<(), FileError> {
    let bytes = std::fs::read(path).map_err(FileError::io("read", path))?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let results: Results<'_> = serde_json::from_str(&text).map_err(|error| {
        let fault = if error.is_eof() { "is cut short" } else { "is not as rocprofv3 writes it" };
        FileError::refused(path, format!("{fault}: {}", printable(&error.to_string())))
    })?;
    for (index, process) in results.processes.iter().enumerate() {
        add_process(index, process, builder).map_err(|what| FileError::refused(path, format!("has {what}")))?;
    }
    Ok(())
}

fn add_process(index: usize, process: &Process<'_>, builder: &mut Builder) -> Result<(), &'static str> {
    let Process { strings, kernel_symbols, buffer_records: records } = process;
    let names: HashMap<_, Arc<str>> = kernel_symbols
        .iter()
        .map(|symbol| (symbol.kernel_id, printable(&symbol.formatted_kernel_name).into()))
        .collect();
    for Dispatch { dispatch_info: info } in &records.kernel_dispatch {
        builder.kernels.extend(names.get(&info.kernel_id).map(|name| ((index, info.dispatch_id), name.clone())));
    }
    let comments = strings.pc_sample_comments.iter().map(String::as_str).chain(std::iter::repeat(""));
    let instructions = strings.pc_sample_instructions.iter().zip(comments);
    let codes: Vec<_> = instructions.map(|(instruction, comment)| builder.code(instruction, comment)).collect();
    let undecoded = builder.code("", "");
    for Entry { record, inst_index } in records.pc_sample_stochastic.iter().chain(&records.pc_sample_host_trap) {
        let code = usize::try_from(*inst_index).map_or(Some(&undecoded), |index| codes.get(index));
        let name = |has_issued| if has_issued { &*record.inst_type } else { &*record.snapshot.stall_reason };
        let state = record.wave_issued.map(|issued| (issued != 0, name(issued != 0)));
        if state.is_some_and(|(_, name)| name.is_empty()) {
            return Err("a sample without its stall reason or instruction type");
        }
        builder.add(Record {
            time_ns: record.timestamp,
            exec_mask: record.exec_mask,
            dispatch: (index, record.dispatch_id),
            code: *code.ok_or("an inst_index beyond its list of instructions")?,
            state,
            waves: record.wave_cnt,
        })?;
    }
    Ok(())
}
