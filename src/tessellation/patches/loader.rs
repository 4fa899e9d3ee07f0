//! Reads Bézier patches from text.
//!
//! Both formats start with the number of patches. In `.bpt`, each patch is then a line with two
//! degrees and a line for each point. In Newell's, each is a line of 16 indices counted from 1,
//! and after them come the number of points and the points.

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
        let mut rows = Rows {
            lines: text.trim_start_matches('\u{feff}').split(['\n', '\r']),
            line: 0,
        };
        let nets = read_nets(&mut rows).map_err(|problem| error(rows.line.max(1), problem))?;
        Self::bicubic(&nets).map_err(|problem| error(1, problem.to_string()))
    }
}

/// The lines that hold numbers.
struct Rows<I> {
    lines: I,
    /// Of the row that was read last, counted from 1.
    line: usize,
}

impl<'a, I: Iterator<Item = &'a str> + Clone> Rows<I> {
    fn next(&mut self) -> Result<Option<Vec<f64>>, String> {
        for (skipped, line) in self.lines.by_ref().enumerate() {
            let content = line
                .split('#')
                .next()
                .and_then(|rest| rest.split("//").next())
                .unwrap_or_default();
            let words = content
                .split(|c: char| c.is_whitespace() || c == ',' || c == ';')
                .filter(|word| !word.is_empty());
            // No row has more than 16, so one more is enough to tell that it is wrong.
            let numbers: Result<Vec<f64>, String> = words.take(17).map(number).collect();
            if numbers.as_ref().map_or(true, |numbers| !numbers.is_empty()) {
                self.line += skipped + 1;
                return numbers.map(Some);
            }
        }
        Ok(None)
    }

    fn row<const N: usize>(&mut self, what: &str) -> Result<[f64; N], String> {
        let numbers = self
            .next()?
            .ok_or_else(|| format!("the file ends here, but {what} should follow"))?;
        numbers.try_into().map_err(|numbers: Vec<f64>| {
            format!(
                "expected {what}, but the line has {} numbers",
                numbers.len()
            )
        })
    }

    fn count(&mut self, what: &str, max: usize) -> Result<usize, String> {
        let [count] = self.row(what)?;
        whole(count, what, max)
    }

    fn point(&mut self) -> Result<Vec3, String> {
        Ok(self
            .row("the x, y and z of a point")?
            .map(|value| value as f32)
            .into())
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

fn read_nets<'a>(
    rows: &mut Rows<impl Iterator<Item = &'a str> + Clone>,
) -> Result<Vec<Net>, String> {
    let count = rows.count("the number of patches", MAX_PATCHES)?;
    let first_row = Rows {
        lines: rows.lines.clone(),
        line: 0,
    }
    .next();
    let nets = match first_row {
        Ok(Some(numbers)) if numbers.len() > 3 => read_indexed(rows, count)?,
        _ => (0..count)
            .map(|_| read_bpt_patch(rows))
            .collect::<Result<_, _>>()?,
    };
    match rows.next()? {
        Some(_) => Err("there is more here than the counts above announce".into()),
        None => Ok(nets),
    }
}

fn read_indexed<'a>(
    rows: &mut Rows<impl Iterator<Item = &'a str> + Clone>,
    count: usize,
) -> Result<Vec<Net>, String> {
    let patches = (0..count).map(|_| {
        Ok((
            rows.row::<16>("the 16 point indices of a patch")?,
            rows.line,
        ))
    });
    let patches: Vec<_> = patches.collect::<Result<_, String>>()?;
    let point_count = rows.count("the number of points", Patches::MAX_POINTS)?;
    let points: Vec<Vec3> = (0..point_count)
        .map(|_| rows.point())
        .collect::<Result<_, _>>()?;

    let mut nets = Vec::new();
    for (indices, line) in patches {
        let mut net = Net::default();
        for (point, index) in net.iter_mut().zip(indices) {
            *point = points
                [whole(index, "a point index", point_count).inspect_err(|_| rows.line = line)? - 1];
        }
        nets.push(net);
    }
    Ok(nets)
}

fn read_bpt_patch<'a>(
    rows: &mut Rows<impl Iterator<Item = &'a str> + Clone>,
) -> Result<Net, String> {
    let degrees = rows
        .row::<2>("the two degrees of a patch")?
        .map(|degree| whole(degree, "a patch's degree", 3));
    let [row_count, row_length] = [degrees[0].clone()? + 1, degrees[1].clone()? + 1];
    let points: Vec<Vec3> = (0..row_count * row_length)
        .map(|_| rows.point())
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
