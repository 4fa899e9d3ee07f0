//! Browsers refuse a derivative in control flow that may differ between pixels, and naga does not.
//!
//! So this holds the shaders to a stricter rule: what takes a derivative is called in no branch or
//! loop, after no early return, and behind no `&&` or `||`.

use std::{collections::HashSet, path::Path};

const TAKE_DERIVATIVES: [&str; 13] = [
    "dpdx",
    "dpdy",
    "dpdxFine",
    "dpdyFine",
    "dpdxCoarse",
    "dpdyCoarse",
    "fwidth",
    "textureSample",
    "textureSampleBias",
    "textureSampleCompare",
    "pbr_input_from_standard_material",
    "prepass_alpha_discard",
    "fragment",
];

fn sources(folder: &Path) -> String {
    let read = |path: std::path::PathBuf| match path.extension() {
        None => sources(&path),
        Some(extension) if extension == "wgsl" => std::fs::read_to_string(path).unwrap(),
        Some(_) => String::new(),
    };
    folder
        .read_dir()
        .unwrap()
        .map(|entry| read(entry.unwrap().path()))
        .collect()
}

/// For each call: the caller, the callee, and whether the rule holds there.
fn calls(source: &str) -> Vec<(&str, &str, bool)> {
    let (mut found, mut caller, mut depth) = (Vec::new(), "", 0);
    let (mut has_returned, mut is_short_circuit) = (false, false);
    for line in source
        .lines()
        .filter(|line| !line.starts_with('#') && !line.trim_start().starts_with("//"))
    {
        let mut previous = "";
        for token in line.split_inclusive(|letter: char| !letter.is_alphanumeric() && letter != '_')
        {
            match token.split_at_checked(token.len() - 1).unwrap_or_default() {
                (name, "(") if previous == "fn " => {
                    (caller, depth, has_returned) = (name, 0, false)
                }
                (name, "(") => found.push((
                    caller,
                    name,
                    depth <= 1 && !has_returned && !is_short_circuit,
                )),
                ("return", _) => has_returned |= depth > 1,
                (_, "{") => depth += 1,
                (_, "}") => depth -= 1,
                (_, "&" | "|") => is_short_circuit |= token == previous,
                (_, ";") => is_short_circuit = false,
                _ => {}
            }
            previous = token;
        }
    }
    found
}

fn violations(source: &str) -> Vec<String> {
    let calls = calls(source);
    let mut sensitive = HashSet::from(TAKE_DERIVATIVES);
    while let Some((caller, ..)) = calls
        .iter()
        .find(|(caller, callee, _)| sensitive.contains(callee) && !sensitive.contains(caller))
    {
        sensitive.insert(caller);
    }
    let broken = calls
        .iter()
        .filter(|(_, callee, is_uniform)| sensitive.contains(callee) && !is_uniform);
    broken
        .map(|(caller, callee, _)| format!("{callee} in {caller}"))
        .collect()
}

#[test]
fn derivatives_are_taken_in_uniform_control_flow() {
    let source = sources(Path::new("src")) + &sources(Path::new("assets"));
    let read = |file| std::fs::read_to_string(Path::new("src/shading").join(file)).unwrap();
    // Only toon shading takes derivatives in the light loop. It never lights the G-buffer, and
    // `lit_color` has a call without a branch for it.
    let branch = "    if is_lit {\n        color = light_surface(*surface, slot);\n    }\n";
    let with_toon = source
        .replace(&read("deferred.wgsl"), "")
        .replace(&format!("#else\n{branch}"), "");
    assert_eq!(violations(&with_toon), [""; 0]);
    let source = source.replace(&read("models/toon.wgsl"), "");
    assert_eq!(violations(&source), [""; 0]);
    for body in [
        "if a { mip(); }",
        "if a { return; }\nmip();",
        "let b = a && mip();",
    ] {
        let bad = format!("{source}fn mip() {{ cube_level(); }}\nfn bad() {{ {body} }}");
        assert_eq!(violations(&bad), ["mip in bad"]);
    }
}
