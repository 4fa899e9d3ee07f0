//! Rules that keep the move from naga_oil to WESL, in Bevy 0.20, mechanical.

use std::path::Path;

use super::shipped_shaders;

fn sources() -> impl Iterator<Item = (String, String)> {
    let read = |file: String| {
        (
            std::fs::read_to_string(Path::new("src").join(&file)).unwrap(),
            file,
        )
    };
    shipped_shaders(Path::new("src")).into_iter().map(read)
}

#[test]
fn import_paths_follow_file_paths() {
    let mut modules = 0;
    for (source, file) in sources() {
        if let Some(path) = source
            .lines()
            .find_map(|line| line.strip_prefix("#define_import_path bevy_shadecraft::"))
        {
            assert_eq!(path.replace("::", "/") + ".wgsl", file);
            modules += 1;
        }
    }
    assert!(modules > 40);
}

#[test]
fn conditionals_enclose_whole_declarations_members_parameters_and_statements() {
    for (source, file) in sources() {
        // The brackets that are open in each conditional, and the last line of code.
        let (mut open, mut last) = (Vec::<i32>::new(), "}");
        for (number, line) in (1..).zip(source.lines()) {
            let code = line.split("//").next().unwrap().trim();
            let is_conditional = ["#if", "#else", "#endif"]
                .iter()
                .any(|word| code.starts_with(word));
            if is_conditional {
                assert!(
                    last.starts_with('#') || last.ends_with([';', ',', '{', '}', '(']),
                    "{file}:{number}"
                );
                if !code.starts_with("#if") {
                    assert_eq!(open.pop(), Some(0), "{file}:{number}");
                }
                open.extend((code != "#endif").then_some(0));
            } else if let Some(depth) = open.last_mut() {
                *depth += code.matches(['{', '(']).count() as i32
                    - code.matches(['}', ')']).count() as i32;
            }
            last = if code.is_empty() { last } else { code };
        }
    }
}
