//! The `barcodes` tool.

use noodle::{ReadFile, Result};
use rxing::{DecodeHints, Exceptions, RXingResult};

use crate::picture::{self, Bounds};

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
    /// Lies inside the code. For a linear code, it is the line along which that was read.
    #[serde(rename = "box")]
    bounds: Bounds,
}

impl Barcodes {
    pub fn run(self) -> Result<Found> {
        let picture = picture::open(&self.image)?;
        let (width, height) = picture.dimensions();
        let mut hints = DecodeHints { TryHarder: Some(true), AlsoInverted: Some(true), ..Default::default() };
        let found = match rxing::helpers::detect_multiple_in_luma_with_hints(
            picture.into_raw(),
            width,
            height,
            &mut hints,
        ) {
            Err(Exceptions::NotFoundException(_)) => Vec::new(),
            found => found?,
        };
        let mut barcodes: Vec<_> = found.iter().map(Barcode::from).collect();
        barcodes.sort_by_key(|Barcode { bounds: [left, top, ..], .. }| (*top, *left));
        Ok(Found { barcodes })
    }
}

impl From<&RXingResult> for Barcode {
    fn from(code: &RXingResult) -> Self {
        Self {
            format: code.getBarcodeFormat().to_string(),
            text: code.getText().to_owned(),
            bounds: picture::around(code.getPoints().iter().map(|point| [point.x as u32, point.y as u32])),
        }
    }
}
