//! The `vision` provider: reads the text and the barcodes in a picture.
//!
//! This is the tool to copy. It checks no permission: its marks ask for an open file, its `needs` for one
//! program, and its process can reach nothing else.

mod barcodes;
mod ocr;
mod picture;

use noodle::{Context, Result};

/// The provider.
#[derive(Debug, Default, Clone, Copy)]
pub struct Vision;

/// It decodes files that anyone may have made, so it runs confined.
pub fn bundled() -> noodle::Bundled {
    noodle::Bundled::extension(Vision)
}

/// Read the text and the barcodes in a picture.
///
/// A picture is a PNG, JPEG or WebP file in your workspace. A box is `[left, top, width, height]`, in pixels of
/// the picture as a viewer shows it, that is, turned upright by its EXIF data.
#[noodle::provider(
    needs("program:tesseract" = "Recognizes text."),
    install = "apt install tesseract-ocr"
)]
impl Vision {
    /// Read the printed text in a picture, with the box of each line.
    #[tool(read_only, open_world = false)]
    async fn ocr(&self, args: ocr::Ocr, context: Context) -> Result<ocr::Reading> {
        args.run(&context).await
    }

    /// Read the QR codes and linear barcodes in a picture: EAN, UPC, Code 128, Code 39, Code 93, ITF and Codabar.
    #[tool(read_only, open_world = false)]
    fn barcodes(&self, args: barcodes::Barcodes) -> Result<barcodes::Found> {
        args.run()
    }
}
