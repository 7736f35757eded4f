//! Draws the pictures that tests read.

use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster};

/// A white sheet, with a byte for each pixel.
pub struct Sheet(pub Vec<u8>);

impl Sheet {
    pub const WIDTH: u32 = 640;
    pub const HEIGHT: u32 = 400;

    pub fn new() -> Self {
        Self(vec![255; (Self::WIDTH * Self::HEIGHT) as usize])
    }

    /// A line that is 32 pixels high.
    pub fn text(mut self, mut left: usize, top: usize, text: &str) -> Self {
        for letter in text.chars() {
            let glyph = get_raster(letter, FontWeight::Regular, RasterHeight::Size32).unwrap();
            self = self.draw([left, top, glyph.width(), 32], |x, y| glyph.raster()[y][x]);
            left += glyph.width();
        }
        self
    }

    pub fn qr(self, left: usize, top: usize, text: &str) -> Self {
        let code = qrcode::QrCode::new(text).unwrap();
        let side = code.width() * 4;
        self.draw([left, top, side, side], |x, y| code[(x / 4, y / 4)].select(255, 0))
    }

    pub fn draw(mut self, [left, top, width, height]: [usize; 4], ink: impl Fn(usize, usize) -> u8) -> Self {
        for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
            self.0[(top + y) * Self::WIDTH as usize + left + x] = 255 - ink(x, y);
        }
        self
    }
}
