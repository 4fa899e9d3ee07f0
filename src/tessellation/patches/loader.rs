//! Reads Bézier patches from text.
//!
//! Both formats start with the number of patches. In `.bpt`, each patch is then its two degrees and its
//! points. In Newell's, each is 16 indices counted from 1, and after them come the number of points and
//! the points. Lines may break anywhere between two numbers.

use bevy::{
    asset::{AssetLoader, AsyncReadExt, LoadContext, io::Reader},
    prelude::*,
};

use super::{Net, Patches};

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_PATCHES: usize = Patches::MAX_POINTS / 16;

/// What is wrong with a patch file, and where.
#[derive(Debug, thiserror::Error)]
#[error("{file}:{line}: {problem}")]
pub struct PatchFileError {
    file: String,
    line: usize,
    problem: String,
}

#[derive(TypePath)]
pub(super) struct PatchLoader;

impl AssetLoader for PatchLoader {
    type Asset = Patches;
    type Settings = ();
    type Error = BevyError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        _: &(),
        context: &mut LoadContext<'_>,
    ) -> Result<Patches> {
        let mut bytes = Vec::new();
        reader
            .take(MAX_FILE_BYTES + 1)
            .read_to_end(&mut bytes)
            .await?;
        Ok(Patches::parse(&context.path().to_string(), &bytes)?)
    }

    fn extensions(&self) -> &[&str] {
        &["bpt"]
    }
}

impl Patches {
    /// Reads the content of a patch file, as the asset loader does. `file` names it in errors.
    pub fn parse(file: &str, bytes: &[u8]) -> Result<Self, PatchFileError> {
        let error = |line, problem| PatchFileError {
            file: file.to_owned(),
            line,
            problem,
        };
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(error(
                1,
                format!(
                    "the file is larger than the limit of {} MiB",
                    MAX_FILE_BYTES >> 20
                ),
            ));
        }
        let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').split(['\n', '\r']));
        let words = lines.flat_map(|(line, text)| words(text).map(move |word| (line, word)));
        let nets = read_nets(Numbers {
            words,
            line: 1,
            taken: 0,
        })
        .map_err(|(line, problem)| error(line, problem))?;
        Self::bicubic(&nets).map_err(|problem| error(1, problem.to_string()))
    }
}

/// The words of a line that come before any comment.
fn words(line: &str) -> impl Iterator<Item = &str> + Clone {
    let content = line
        .split('#')
        .next()
        .and_then(|rest| rest.split("//").next());
    let is_separator = |c: char| c.is_whitespace() || c == ',' || c == ';';
    content
        .unwrap_or_default()
        .split(is_separator)
        .filter(|word| !word.is_empty())
}

/// A word and its line, counted from 1.
type Word<'a> = (usize, &'a str);

#[derive(Clone)]
struct Numbers<I> {
    words: I,
    /// The line of the number that was read last, and how many numbers have been read.
    line: usize,
    taken: usize,
}

impl<'a, I: Iterator<Item = Word<'a>> + Clone> Numbers<I> {
    fn next(&mut self, what: &str) -> Result<f64, String> {
        let (line, word) = (self.words.next())
            .ok_or_else(|| format!("the file ends here, but {what} should follow"))?;
        (self.line, self.taken) = (line, self.taken + 1);
        number(word)
    }

    fn count(&mut self, what: &str, max: usize) -> Result<usize, String> {
        whole(self.next(what)?, what, max)
    }

    fn point(&mut self) -> Result<Vec3, String> {
        let mut next = || {
            self.next("the x, y and z of a point")
                .map(|value| value as f32)
        };
        Ok(vec3(next()?, next()?, next()?))
    }

    /// Passes `nets` on if nothing follows them.
    fn end(&mut self, nets: Result<Vec<Net>, String>) -> Result<Vec<Net>, String> {
        match (nets?, self.words.next()) {
            (nets, None) => Ok(nets),
            (_, Some((line, _))) => {
                self.line = line;
                Err("there is more here than the counts above announce".into())
            }
        }
    }
}

fn number(word: &str) -> Result<f64, String> {
    match word.parse::<f64>() {
        Ok(value) if value.abs() < 1e15 => Ok(value),
        _ if word.contains('\0') => Err("this is not UTF-8 text; save the file as UTF-8".into()),
        _ => Err(format!(
            "`{word:.40}` is not a number below 1e15; comments start with `#`"
        )),
    }
}

fn whole(value: f64, what: &str, max: usize) -> Result<usize, String> {
    match value.fract() == 0.0 && (1.0..=max as f64).contains(&value) {
        true => Ok(value as usize),
        false => Err(format!(
            "{what} must be a whole number from 1 to {max}, not {value}"
        )),
    }
}

/// The error has its line. A file is of the format that reads all of it, or else of the one that gets further.
fn read_nets<'a>(
    mut bpt: Numbers<impl Iterator<Item = Word<'a>> + Clone>,
) -> Result<Vec<Net>, (usize, String)> {
    let count =
        (bpt.count("the number of patches", MAX_PATCHES)).map_err(|problem| (bpt.line, problem))?;
    let (start, mut indexed) = (bpt.clone(), bpt.clone());
    let nets = (0..count).map(|_| read_bpt_patch(&mut bpt)).collect();
    let problem = match bpt.end(nets) {
        Ok(nets) => return Ok(nets),
        Err(problem) => problem,
    };
    let nets = read_indexed(&mut indexed, count);
    indexed
        .end(nets)
        .map_err(|other| match indexed.taken > bpt.taken.max(16) {
            true => odd_line(start, &[1, 3, 16]).unwrap_or((indexed.line, other)),
            false => odd_line(start, &[2, 3]).unwrap_or((bpt.line, problem)),
        })
}

/// A number too many or too few shows only further on. So in a file that has a line for each record, the
/// first line of another length is the likely cause.
fn odd_line<'a>(
    numbers: Numbers<impl Iterator<Item = Word<'a>> + Clone>,
    lengths: &[usize],
) -> Option<(usize, String)> {
    let lines: Vec<usize> = numbers.words.map(|(line, _)| line).collect();
    let rows = lines.chunk_by(|a, b| a == b);
    let odd: Vec<_> = rows
        .clone()
        .filter(|row| !lengths.contains(&row.len()))
        .collect();
    let row = odd.first().filter(|_| 8 * odd.len() < rows.count())?;
    Some((
        row[0],
        format!(
            "the line has {} numbers, unlike the others; a decimal sign must be a point",
            row.len()
        ),
    ))
}

fn read_indexed<'a>(
    numbers: &mut Numbers<impl Iterator<Item = Word<'a>> + Clone>,
    count: usize,
) -> Result<Vec<Net>, String> {
    let indices = (0..16 * count).map(|_| {
        Ok((
            numbers.count("a point index", Patches::MAX_POINTS)?,
            numbers.line,
        ))
    });
    let indices: Vec<_> = indices.collect::<Result<_, String>>()?;
    let point_count = numbers.count("the number of points", Patches::MAX_POINTS)?;
    let points: Vec<Vec3> = (0..point_count)
        .map(|_| numbers.point())
        .collect::<Result<_, _>>()?;

    let point = |(index, line): (usize, usize)| {
        let index = whole(index as f64, "a point index", point_count)
            .inspect_err(|_| numbers.line = line)?;
        Ok(points[index - 1])
    };
    let points: Vec<Vec3> = indices
        .into_iter()
        .map(point)
        .collect::<Result<_, String>>()?;
    Ok(points.as_chunks().0.to_vec())
}

fn read_bpt_patch<'a>(
    numbers: &mut Numbers<impl Iterator<Item = Word<'a>> + Clone>,
) -> Result<Net, String> {
    let mut point_count = || {
        whole(
            numbers.next("the two degrees of a patch")?,
            "a patch's degree",
            3,
        )
        .map(|degree| degree + 1)
    };
    let (row_count, row_length) = (point_count()?, point_count()?);
    let points: Vec<Vec3> = (0..row_count * row_length)
        .map(|_| numbers.point())
        .collect::<Result<_, _>>()?;

    let cubic_rows: Vec<[Vec3; 4]> = points.chunks(row_length).map(as_cubic).collect();
    let columns = [0, 1, 2, 3]
        .map(|column| as_cubic(&cubic_rows.iter().map(|row| row[column]).collect::<Vec<_>>()));
    Ok(std::array::from_fn(|at| columns[at % 4][at / 4]))
}

/// Degree elevation: the same curve with four control points.
fn as_cubic(points: &[Vec3]) -> [Vec3; 4] {
    let third = |from: Vec3, to: Vec3| from + (to - from) / 3.0;
    match *points {
        [a, b] => [a, third(a, b), third(b, a), b],
        [a, b, c] => [a, third(b, a), third(b, c), c],
        _ => [points[0], points[1], points[2], points[3]],
    }
}
