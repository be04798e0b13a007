use super::*;

const HEADER: &str = "target,name,figure,limit";

/// Water takes 4 ms, sky 2 ms and the scope `world` 5 ms. Water was `p-water` in the base.
fn check(file: &str) -> Result<Vec<String>> {
    let path = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&path, file).unwrap();
    let mut new = report(&[pass("water", 4.0).edited(), pass("sky", 2.0)], 1);
    for (row, ms) in new.programs.iter_mut().zip([4.0, 2.0]) {
        row.gpu_ms_per_frame = Some(ms);
    }
    new.scopes.push(ScopeRow {
        path: "world".into(),
        depth: 0,
        calls: 240,
        gpu_ms_per_frame: Some(5.0),
        self_ms_per_frame: None,
        start_offset_ms: None,
        name: "world".into(),
        source: "marker".into(),
    });
    let (base, new) = (side([report(&game(), 1)]), side([new]));
    let limits = Budget::load(path.path())?.check(&new, &matching::pairs(&base, &new))?;
    let describe =
        |limit: &Limit| format!("{} {} {}", limit.value, if limit.exceeded { ">" } else { "<=" }, limit.limit);
    Ok(limits.iter().map(describe).collect())
}

#[test]
fn limits_apply_to_the_frame_programs_and_scopes() {
    let rows = "frame,,gpu_ms_per_frame,5.5\nprogram,*,gpu_ms_per_frame,1.5\nprogram,p-water,gpu_ms_per_frame,4\n\
                scope,world,calls_per_frame,1\n";
    let plain = format!("{HEADER}\n{rows}");
    for file in [
        plain.clone(),
        format!("\u{feff}# Limits; see \"docs\n{}# target,name\n", plain.replace('\n', "\r\n")),
        plain.replace(',', ";").replace('.', ","),
        plain.replace(',', " , ").replace("program", "Program").replace("gpu_ms_per", "GPU ms per"),
    ] {
        assert_eq!(check(&file).unwrap(), ["6 > 5.5", "2 > 1.5", "4 <= 4", "2 > 1"], "{file}");
    }
}

#[test]
fn a_limit_that_could_be_misread_or_never_apply_is_refused() {
    for (rows, cause) in [
        ("", "has 0 limits"),
        ("\nprogram,watre,gpu_ms_per_frame,1", "line 2: run has no program \"watre\"\n  hint: did you mean \"water\""),
        ("\nscope,World/x,gpu_ms_per_frame,1", "no scope"),
        ("\nscope,world,self_ms_per_frame,1", "does not have"),
        ("\nprogram,sky,ms,1", "no figure \"ms\""),
        ("\nshader,sky,p50_ms,1", "one of frame, program, scope"),
        ("\nframe,sky,p50_ms,1", "has no name"),
        ("\nprogram,,p50_ms,1", "has no name"),
        ("\nprogram,sky,p50_ms,", "limit is empty"),
        ("\nprogram,sky,p50_ms,-1", "negative"),
        ("\nprogram,sky,p50_ms,500 us", "plain number"),
        ("\nprogram,sky,p50_ms,2,5", "5 cells"),
        (",note\nprogram,sky,p50_ms,2,5", "may be the decimals"),
        ("\nprogram,sky,p50_ms,\"1,500\"", "ambiguous"),
        ("\nprogram,sky,p50_ms,1\n\nprogram,sky,p50_ms,2", "line 4: an earlier row"),
    ] {
        let error = check(&format!("{HEADER}{rows}")).unwrap_err().to_string();
        assert!(error.contains(cause), "{rows:?}: {error}");
    }
}
