//! The `barcodes` tool.

use std::{borrow::Cow, cmp::Reverse};

use image::imageops;
use noodle::{ReadFile, Result};
use rxing::{
    BarcodeFormat::{self, CODABAR, CODE_39, CODE_93, CODE_128, EAN_8, EAN_13, ITF, QR_CODE, UPC_A, UPC_E},
    BinaryBitmap, DecodeHints, Luma8Source, RXingResult,
    common::{HybridBinarizer, LineOrientation},
    multi::MultipleBarcodeReader,
    oned::{MultiFormatOneDReader, OneDReader},
    qrcode::cpp_port::QrReader,
};

use crate::picture::{self, Bounds};

const FORMATS: [BarcodeFormat; 10] =
    [QR_CODE, EAN_13, EAN_8, UPC_A, UPC_E, CODE_128, CODE_39, CODE_93, ITF, CODABAR];
/// In each direction.
const MAX_SCANS: usize = 400;
const MAX_IN_A_LINE: usize = 16;
/// Grain or print passes for a linear code in one scan now and then.
const MIN_VOTES: u32 = 3;

#[derive(noodle::Args, serde::Deserialize)]
pub struct Barcodes {
    /// The picture.
    #[noodle(file = "read")]
    image: ReadFile,
}

#[derive(noodle::Output, serde::Serialize)]
pub struct Found {
    /// From top to bottom.
    barcodes: Vec<Barcode>,
}

#[derive(noodle::Output, serde::Serialize)]
struct Barcode {
    /// Such as `qrcode`, `ean 13` or `code 128`.
    format: String,
    text: String,
    #[serde(rename = "box")]
    bounds: Bounds,
    /// How many scans agree on it.
    #[serde(skip)]
    votes: u32,
}

type Bitmap<'a> = BinaryBitmap<HybridBinarizer<Luma8Source<'a>>>;

impl Barcodes {
    pub fn run(self) -> Result<Found> {
        let mut picture = picture::open(&self.image)?;
        let hints = DecodeHints {
            TryHarder: Some(true),
            PossibleFormats: Some(FORMATS.into()),
            ..DecodeHints::default()
        };
        let mut seen = Vec::new();
        // A large code in a photograph reads better once the grain is averaged away.
        for scale in [1, 3, 9] {
            let (width, height) = picture.dimensions();
            let mut bitmap =
                Bitmap::new(HybridBinarizer::new(Luma8Source::new_with_slice(&picture, width, height)?));
            scan_lines(&bitmap, LineOrientation::Row, scale, &hints, &mut seen);
            scan_lines(&bitmap, LineOrientation::Column, scale, &hints, &mut seen);
            for _dark_then_light in 0..2 {
                for code in QrReader.decode_multiple_with_hints(&mut bitmap, &hints).unwrap_or_default() {
                    let corners = code.getPoints().iter().map(|at| [at.x, at.y].map(|n| n as u32 * scale));
                    // Its error correction leaves no doubt.
                    seen.push(Barcode::new(&code, picture::around(corners), u32::MAX));
                }
                bitmap.invert();
            }
            if width.min(height) < 300 {
                break;
            }
            picture = imageops::thumbnail(&picture, width / 3, height / 3);
        }

        // Of the readings of one place, the best attested stands.
        seen.sort_by_key(|code| Reverse(code.votes));
        let mut barcodes = Vec::<Barcode>::new();
        for code in seen.into_iter().filter(|code| code.votes >= MIN_VOTES) {
            let [left, top, width, height] = code.bounds;
            if !barcodes.iter().any(|kept| kept.is_near([left + width / 2, top + height / 2], 0)) {
                barcodes.push(code);
            }
        }
        barcodes.sort_by_key(|Barcode { bounds: [left, top, ..], .. }| (*top, *left));
        Ok(Found { barcodes })
    }
}

/// Reads linear codes along the rows or the columns, both ways.
fn scan_lines(
    bitmap: &Bitmap,
    along: LineOrientation,
    scale: u32,
    hints: &DecodeHints,
    seen: &mut Vec<Barcode>,
) {
    let is_row = along == LineOrientation::Row;
    let lines = if is_row { bitmap.get_height() } else { bitmap.get_width() };
    let (mut reader, step) = (MultiFormatOneDReader::new(hints), lines.div_ceil(MAX_SCANS).max(2));
    for number in (0..lines).step_by(step) {
        let Ok(mut line) = bitmap.get_black_line(number, along).map(Cow::into_owned) else { continue };
        for is_reversed in [false, true] {
            for _ in 0..MAX_IN_A_LINE {
                let Ok(code) = reader.decode_row(0, &line, hints) else { break };
                let last = line.get_size() - 1;
                let [start, end] = [code.getPoints().first(), code.getPoints().last()]
                    .map(|at| at.map_or(0, |at| at.x as usize).min(last));
                // Blanked, so that the next one in this line is found.
                (start..=end).for_each(|at| line.unset(at));
                let ends = if is_reversed { [last - end, last - start] } else { [start, end] };
                let ends =
                    ends.map(|at| if is_row { [at, number] } else { [number, at] }.map(|n| n as u32 * scale));
                vote(
                    seen,
                    Barcode::new(&code, picture::around(ends.into_iter()), 1),
                    8 * step as u32 * scale,
                );
            }
            line.reverse();
        }
    }
}

fn vote(seen: &mut Vec<Barcode>, new: Barcode, reach: u32) {
    let [left, top, ..] = new.bounds;
    match seen.iter_mut().rfind(|old| old.text == new.text && old.is_near([left, top], reach)) {
        Some(old) => {
            (old.bounds, old.votes) = (picture::union(old.bounds, new.bounds), old.votes.saturating_add(1))
        }
        None => seen.push(new),
    }
}

impl Barcode {
    fn new(code: &RXingResult, bounds: Bounds, votes: u32) -> Self {
        Self { format: code.getBarcodeFormat().to_string(), text: code.getText().to_owned(), bounds, votes }
    }

    fn is_near(&self, [x, y]: [u32; 2], reach: u32) -> bool {
        let [left, top, width, height] = self.bounds;
        (left..=left + width + 2 * reach).contains(&(x + reach))
            && (top..=top + height + 2 * reach).contains(&(y + reach))
    }
}
