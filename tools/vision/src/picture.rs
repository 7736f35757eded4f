//! Turns a file into upright, grey pixels.

use std::io::BufReader;

use image::{DynamicImage, GrayImage, ImageDecoder, ImageReader, ImageResult};
use noodle::{Error, ReadFile, Result};

/// Enough for a phone's camera, or an A3 page at 400 dpi.
const MAX_PIXELS: u64 = 70_000_000;
/// Tesseract counts pixels in 16 bits.
const MAX_SIDE: u32 = 32_000;
const MAX_BYTES: u64 = 128 << 20;

/// `[left, top, width, height]`.
pub type Bounds = [u32; 4];

pub fn open(file: &ReadFile) -> Result<GrayImage> {
    let name = file.name();
    if file.size()? > MAX_BYTES {
        return Err(Error::new(format!("{name} is over {} MiB. Use a smaller picture.", MAX_BYTES >> 20)));
    }
    let unreadable = |error| Error::new(format!("{name} is not a whole PNG, JPEG or WebP picture: {error}"));
    let reader = ImageReader::new(BufReader::new(file.clone())).with_guessed_format()?;
    // Only the header has been read so far. A small file can claim a huge picture.
    let decoder = reader.into_decoder().map_err(unreadable)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_PIXELS || width.max(height) > MAX_SIDE {
        return Err(Error::new(format!(
            "{name} is {width} by {height} pixels. Crop or shrink it to {} megapixels, and {MAX_SIDE} a side.",
            MAX_PIXELS / 1_000_000
        )));
    }
    decode(decoder).map_err(unreadable)
}

fn decode(mut decoder: impl ImageDecoder) -> ImageResult<GrayImage> {
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from(grey(DynamicImage::from_decoder(decoder)?));
    picture.apply_orientation(orientation);
    Ok(picture.into_luma8())
}

/// What is transparent becomes the background on which the rest shows: white, or black behind light ink.
fn grey(picture: DynamicImage) -> GrayImage {
    if !picture.has_alpha() {
        return picture.into_luma8();
    }
    let picture = picture.into_luma_alpha8();
    let is_light = picture.pixels().map(|pixel| pixel.0).all(|[grey, alpha]| alpha < 128 || grey >= 128);
    let background = if is_light { 0 } else { 255 };
    GrayImage::from_fn(picture.width(), picture.height(), |x, y| {
        let [grey, alpha] = picture.get_pixel(x, y).0.map(u16::from);
        [((grey * alpha + background * (255 - alpha)) / 255) as u8].into()
    })
}

/// The smallest box around some points.
pub fn around(points: impl Iterator<Item = [u32; 2]>) -> Bounds {
    let corners = points.map(|[x, y]| [x, y, x, y]);
    let [left, top, right, bottom] = corners
        .reduce(|[left, top, right, bottom], [x, y, ..]| {
            [left.min(x), top.min(y), right.max(x), bottom.max(y)]
        })
        .unwrap_or_default();
    [left, top, right - left, bottom - top]
}

pub fn union(one: Bounds, other: Bounds) -> Bounds {
    let corners = |[left, top, width, height]: Bounds| [[left, top], [left + width, top + height]];
    around([one, other].into_iter().flat_map(corners))
}
