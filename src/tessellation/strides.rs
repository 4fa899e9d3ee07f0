//! Holds the shaders' word counts to the sizes of the Rust types that they stand for.

/// The value of `const name: u32` in a shader's source.
fn constant(source: &str, name: &str) -> usize {
    let (_, rest) = source
        .split_once(&format!("const {name}: u32 = "))
        .expect(name);
    rest.split_once("u;").expect(name).0.parse().expect(name)
}

/// Asserts that each constant of a shader is a number of bytes, counted in words.
#[track_caller]
pub(super) fn assert_words(source: &str, bytes: &[(&str, usize)]) {
    for &(name, bytes) in bytes {
        assert_eq!(4 * constant(source, name), bytes, "{name}");
    }
}
