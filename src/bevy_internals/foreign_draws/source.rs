//! Edits a shader's source, so that what its fragment stage returns goes through one more function.

use std::sync::LazyLock;

use regex::{Captures, Regex};

macro_rules! regex {
    ($pattern:literal) => {{
        static REGEX: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($pattern).expect("it is valid"));
        &*REGEX
    }};
}

/// Returns `None` unless the shader has one fragment stage, whose colour and position can be found.
pub(super) fn finished_by(source: &str, function: &str) -> Option<String> {
    // An import's path may have two slashes too.
    let source = regex!(r#"(?s)("[^"\n]*")|//[^\n]*|/\*.*?\*/"#).replace_all(source, "$1");
    let mut entries =
        regex!(r"@fragment\s+fn\s+\w+\s*\(([^{]*)\)\s*->\s*([^{#]*?)\s*\{").captures_iter(&source);
    let (Some(entry), None) = (entries.next(), entries.next()) else {
        return None;
    };
    let (head, rest) = source.split_at(entry.get(0)?.end());
    let (body, tail) = rest.split_at(end_of_block(rest)?);

    let position = position_in(&entry[1], &source)?;
    let (result, color) = match entry[2].strip_prefix("@location(0)").map(str::trim) {
        Some(result) => (result, String::new()),
        None => {
            let field = field_of(
                &entry[2],
                r"@location\(0\)",
                ("FragmentOutput", "color"),
                &source,
            )?;
            (&entry[2], format!(".{field}"))
        }
    };
    let body = regex!(r"\breturn\b([^;]+);").replace_all(body, |value: &Captures| {
        format!(
            "return shadecraft_finish({}, shadecraft_position);",
            &value[1]
        )
    });
    Some(format!(
        "#import {function} as shadecraft_function
{head}
    let shadecraft_position = {position};{body}{tail}
fn shadecraft_finish(unfinished: {result}, position: vec4<f32>) -> {result} {{
    var finished = unfinished;
    finished{color} = shadecraft_function(finished{color}, position);
    return finished;
}}
"
    ))
}

/// Returns the place of the brace that closes a block which is open already.
fn end_of_block(text: &str) -> Option<usize> {
    let mut depth = 1;
    text.find(|letter| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        depth == 0
    })
}

/// Returns the expression for `@builtin(position)` in a function that has these parameters.
fn position_in(parameters: &str, source: &str) -> Option<String> {
    const POSITION: &str = r"@builtin\(position\)";
    // Meshlets have parameters of their own, and are never blended.
    let parameters = regex!(r"(?s)#ifdef MESHLET.*?#else").replace(parameters, "");
    let in_struct = |parameter: Captures| {
        let field = field_of(
            &parameter[2],
            POSITION,
            ("VertexOutput", "position"),
            source,
        )?;
        Some(format!("{}.{field}", &parameter[1]))
    };
    name_after(POSITION, &parameters).or_else(|| {
        regex!(r"(\w+)\s*:\s*([\w:]+)")
            .captures_iter(&parameters)
            .find_map(in_struct)
    })
}

/// Finds the field of a struct that has an `attribute`. An imported struct must be Bevy's.
fn field_of(
    name: &str,
    attribute: &str,
    (bevys_name, bevys_field): (&str, &str),
    source: &str,
) -> Option<String> {
    let mut structs = regex!(r"struct\s+(\w+)\s*\{([^}]*)").captures_iter(source);
    match structs.find(|declared| &declared[1] == name) {
        Some(declared) => name_after(attribute, &declared[2]),
        None => (name.ends_with(bevys_name) && source.contains("forward_io"))
            .then(|| bevys_field.into()),
    }
}

fn name_after(attribute: &str, declarations: &str) -> Option<String> {
    let pattern = Regex::new(&format!(r"{attribute}(?:\s*@\w+)*\s*(\w+)\s*:")).ok()?;
    Some(pattern.captures(declarations)?[1].into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_valid(source: &str, calls: usize) {
        let edited = finished_by(source, "module::function").unwrap();
        let function =
            "fn shadecraft_function(color: vec4f, position: vec4f) -> vec4f { return color; }";
        let edited = edited.replace("#import module::function as shadecraft_function", function);
        let module = naga::front::wgsl::parse_str(&edited).unwrap();
        let mut validator = naga::valid::Validator::new(Default::default(), Default::default());
        validator.validate(&module).unwrap();
        assert_eq!(edited.matches("return shadecraft_finish(").count(), calls);
    }

    #[test]
    fn every_return_of_the_stage_and_no_other_goes_through_the_function() {
        assert_valid(
            "struct Varyings { @location(0) color: vec4f, @builtin(position) @invariant clip: vec4f }
            @fragment
            fn main(
                // The stage may return { early.
                varyings: Varyings,
            ) -> @location(0) vec4<f32> {
                if varyings.color.a < 0.5 { return vec4(0.0); } /* return } */
                return halved(varyings.color);
            }
            fn halved(color: vec4f) -> vec4f { return 0.5 * color; }",
            2,
        );
        assert_valid(
            "struct Out { @location(1) other: f32, @location(0) paint: vec4f }\r
            @fragment fn main(@builtin(position) at: vec4f) -> Out { return Out(1.0, at); }",
            1,
        );
    }

    #[test]
    fn a_stage_with_no_position_or_a_second_stage_is_refused() {
        let stage =
            "@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f { return at; }";
        assert_eq!(finished_by(&stage.repeat(2), "function"), None);
        assert_eq!(
            finished_by(
                &stage.replace("builtin(position)", "location(0)"),
                "function"
            ),
            None
        );
    }
}
