//! Compares pictures closely enough to miss no thin line, and loosely enough for other drivers.

use std::path::Path;

use image::{RgbImage, imageops::thumbnail};

/// Drivers differ in single pixels along edges, so blocks of this many pixels a side are compared.
const BLOCK: u32 = 4;
/// Of 255. A line one pixel wide, and a fifth of the way from white to black, is more than this.
const TOLERANCE: u8 = 12;
/// So a line of 50 pixels cannot go missing.
const MOST_UNLIKE_BLOCKS: usize = 12;
/// Over the whole picture.
const MEAN_TOLERANCE: f32 = 1.5;

fn open(path: &Path) -> RgbImage {
    let image = image::open(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    image.into_rgb8()
}

fn compare(a: &RgbImage, b: &RgbImage) -> Result<String, String> {
    assert_eq!(a.dimensions(), b.dimensions());
    let [a, b] = [a, b].map(|image| thumbnail(image, a.width() / BLOCK, a.height() / BLOCK));
    let errors = (a.enumerate_pixels().zip(b.pixels())).map(|((x, y, a), b)| {
        let error = (0..3).map(|channel| a[channel].abs_diff(b[channel])).max();
        (error.unwrap(), (BLOCK * x, BLOCK * y))
    });
    let total: f32 = errors.clone().map(|(error, _)| f32::from(error)).sum();
    let mean = total / errors.len() as f32;
    let unlike = errors
        .clone()
        .filter(|(error, _)| *error > TOLERANCE)
        .count();
    let (worst, place) = errors.max().unwrap();
    let summary = format!("{unlike} blocks differ, by {worst} at {place:?}; the mean is {mean:.2}");
    match unlike <= MOST_UNLIKE_BLOCKS && mean < MEAN_TOLERANCE {
        true => Ok(summary),
        false => Err(summary),
    }
}

#[track_caller]
pub fn assert_alike(actual: &Path, expected: &Path) {
    let names = format!("{} and {}", actual.display(), expected.display());
    match compare(&open(actual), &open(expected)) {
        Ok(summary) => println!("{names}: {summary}"),
        Err(summary) => panic!("{names}: {summary}"),
    }
}

#[test]
fn one_missing_line_of_ink_outline_or_x_ray_is_noticed() {
    let picture = open(Path::new("docs/images/outlines.png"));
    // Each is a column of a few pixels, which is painted over with its right-hand neighbour.
    let crease = (103..124, 350..480);
    let outline = (294..304, 335..385);
    let x_ray = (1005..1024, 320..400);
    for (columns, rows) in [crease, outline, x_ray] {
        let mut erased = picture.clone();
        for y in rows {
            (columns.clone()).for_each(|x| erased[(x, y)] = picture[(columns.end, y)]);
        }
        assert!(compare(&erased, &picture).is_err(), "{columns:?}");
    }
    assert!(compare(&picture, &picture).is_ok());
}
