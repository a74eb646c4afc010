use super::*;

const CSV: &str = "\
\"Sample_Timestamp\",\"Exec_Mask\",\"Dispatch_Id\",\"Instruction\",\"Instruction_Comment\",\"Wave_Issued_Instruction\",\
\"Instruction_Type\",\"Stall_Reason\",\"Wave_Count\"
300,18446744073709551615,2,\"v_mov v0, v1\",\"a.hip:3\",1,\"ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_VALU\",\"OTHER_WAIT\",4
100,3,1,\"s_barrier\",\"a.hip:3\",0,\"NO_INST\",\"ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_NEW_ONE\",6
200,3,1,\"\",\"Unrecognized code object id\",0,\"NO_INST\",\"WAITCNT\",8
";
const JSON: &str = r#"{"rocprofiler-sdk-tool": [{
    "strings": {"pc_sample_instructions": ["s_barrier", "v_mov v0, v1"], "pc_sample_comments": ["a.hip:3", "a.hip:3"]},
    "kernel_symbols": [{"kernel_id": 7, "formatted_kernel_name": "one()"}],
    "buffer_records": {"kernel_dispatch": [{"dispatch_info": {"dispatch_id": 1, "kernel_id": 7}}], "pc_sample_stochastic": [
        {"inst_index": 1, "record": {"timestamp": 300, "exec_mask": 18446744073709551615, "dispatch_id": 2, "wave_issued": 1,
            "wave_cnt": 4, "inst_type": "VALU", "snapshot": {"stall_reason": "OTHER_WAIT"}}},
        {"inst_index": 0, "record": {"timestamp": 100, "exec_mask": 3, "dispatch_id": 1, "wave_issued": 0, "wave_cnt": 6,
            "snapshot": {"stall_reason": "NEW_ONE"}}},
        {"inst_index": -1, "record": {"timestamp": 200, "exec_mask": 3, "dispatch_id": 1, "wave_issued": 0, "wave_cnt": 8,
            "snapshot": {"stall_reason": "WAITCNT"}}}]}}]}"#;

fn opened(text: &str) -> Option<Result<Recording, String>> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a_kernel_trace.csv"), "Dispatch_Id,Kernel_Name\n1,one()\n").unwrap();
    std::fs::write(folder.path().join("a_pc_sampling_x.csv"), text).unwrap();
    open(&folder.path().join("a_pc_sampling_x.csv")).map(|opened| opened.map_err(|error| error.to_string()))
}

fn summary(text: &str, span: Span) -> serde_json::Value {
    serde_json::to_value(opened(text).unwrap().unwrap().store.pc_samples.unwrap().summary(span)).unwrap()
}

#[test]
fn csv_and_json_give_the_same_totals_and_keep_a_reason_that_is_not_known() {
    let whole = summary(CSV, Span::ALL);
    assert_eq!(whole, summary(JSON, Span::ALL));
    assert_eq!(whole["stall_reasons"], serde_json::json!({"NEW_ONE": 1, "WAITCNT": 1}));
    assert_eq!(
        [&whole["issued"], &whole["undecoded"], &whole["kernels"][0]["samples"], &whole["lines"][0]["samples"]],
        [1, 1, 2, 2]
    );
    let late = summary(CSV, Span::new(201, 301));
    assert!(
        late["samples"] == 1
            && late["mean_active_lanes"] == 64.0
            && late["instructions"][0]["instruction"] == "v_mov v0, v1"
    );
}

#[test]
fn host_trap_samples_claim_nothing_about_stalls() {
    let whole = summary("Sample_Timestamp;Exec_Mask;Dispatch_Id;Instruction\r\n5;1;1;s_endpgm", Span::ALL);
    assert!(whole["samples"] == 1 && whole["issued"].is_null() && whole["instructions"][0]["stalled"].is_null());
}

#[test]
fn a_bad_file_is_refused_with_the_cause_and_another_tools_is_passed_by() {
    for (text, cause) in [
        (CSV.lines().next().unwrap().to_owned() + "\n", "holds no PC samples"),
        (CSV.replace("\"Stall_Reason\"", "\"Other\""), "a_pc_sampling_x.csv has no column Stall_Reason"),
        (CSV.replace("\n100,", "\n1E+2,"), "in line 3, \"1E+2\" under Sample_Timestamp"),
        (CSV.replace("\n100,", "\n18446744073709551615,"), "in line 3, a timestamp that is too large"),
        (JSON[..500].to_owned(), "is cut short"),
        (JSON.replace("\"inst_index\": 1", "\"inst_index\": 2"), "inst_index beyond"),
    ] {
        let error = opened(&text).unwrap().err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
    assert!(opened("fps,frametime\n60,16\n").is_none() && opened("{\"Runs\": []}").is_none());
    assert_eq!(opened(&CSV[..CSV.len() - 9]).unwrap().unwrap().warnings().len(), 1);
}
