//! The provider behind the real broker, with the real Tesseract.
#![cfg(test)]

mod sheet;

use std::io::{Cursor, Write};

use barcoders::sym::{code39::Code39, code93::Code93, code128::Code128, ean8::EAN8, ean13::EAN13, tf::TF};
use image::{DynamicImage, GrayAlphaImage, GrayImage, ImageEncoder, ImageFormat, codecs};
use noodle::{RefusalCode, Value, json};
use noodle_broker::testing::TestBroker;
use noodle_tool_vision::Vision;
use sheet::Sheet;

fn pixels(sheet: Sheet) -> DynamicImage {
    GrayImage::from_raw(Sheet::WIDTH, Sheet::HEIGHT, sheet.0).unwrap().into()
}

fn png(picture: impl Into<DynamicImage>) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    picture.into().write_to(&mut file, ImageFormat::Png).unwrap();
    file.into_inner()
}

/// The result's data, or its error as a string.
fn call(tool: &str, file: &[u8], mut arguments: Value) -> Value {
    arguments["image"] = json!("picture");
    let result = TestBroker::new(Vision).write("picture", file).call(tool, arguments);
    result.structured_content.clone().unwrap_or_else(|| result.to_text().into())
}

fn codes(file: &[u8]) -> Vec<String> {
    let found = call("barcodes", file, json!({}));
    let found = found["barcodes"].as_array().unwrap_or_else(|| panic!("{found}"));
    found.iter().map(|code| format!("{} {}", code["format"], code["text"]).replace('"', "")).collect()
}

fn lacks_tesseract() -> bool {
    let lacks = std::process::Command::new("tesseract").arg("--version").output().is_err();
    assert!(!lacks || std::env::var_os("CI").is_none(), "tesseract is missing");
    lacks && writeln!(std::io::stderr(), "skipped a test: no tesseract (run scripts/setup)").is_ok()
}

#[test]
fn it_is_pinned() {
    noodle_broker::assert_pinned!(bundled: noodle_tool_vision::bundled());
}

#[test]
fn text_comes_with_the_box_of_each_line_or_word() {
    if lacks_tesseract() {
        return;
    }
    let file =
        png(pixels(Sheet::new().text(40, 100, "Invoice number 4711").text(40, 140, "is due on Friday")));
    let reading = call("ocr", &file, json!({}));
    assert_eq!(reading["text"], "Invoice number 4711\nis due on Friday");
    assert_eq!(reading["boxes"][1]["text"], "is due on Friday");
    let [left, top, width, height] = [0, 1, 2, 3].map(|at| reading["boxes"][1]["box"][at].as_u64().unwrap());
    assert!((40..46).contains(&left) && top >= 140 && width > 220 && top + height <= 172, "{reading}");
    assert_eq!(call("ocr", &file, json!({"words": true}))["boxes"][2]["text"], "4711");
    assert_eq!(call("ocr", &png(pixels(Sheet::new())), json!({})), json!({"text": "", "boxes": []}));
}

#[test]
fn a_missing_language_gives_the_command_that_installs_it() {
    if lacks_tesseract() {
        return;
    }
    for languages in [json!(["zzz_old"]), json!(["eng", "zzz_old"])] {
        let error = call("ocr", &png(pixels(Sheet::new())), json!({"languages": languages}));
        assert!(error.as_str().unwrap().ends_with("apt install tesseract-ocr-zzz-old"), "{error}");
    }
}

#[test]
fn each_format_is_turned_upright_by_its_exif() {
    fn sideways(mut encoder: impl ImageEncoder) {
        // Big-endian, with one entry: orientation 6, which a viewer turns clockwise.
        let exif = b"MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
        encoder.set_exif_metadata(exif.into()).unwrap();
        let picture = DynamicImage::from(pixels(Sheet::new().qr(500, 20, "up")).rotate270().into_rgb8());
        picture.write_with_encoder(encoder).unwrap();
    }
    let [mut png, mut jpeg, mut webp] = [const { Vec::new() }; 3];
    sideways(codecs::png::PngEncoder::new(&mut png));
    sideways(codecs::jpeg::JpegEncoder::new(&mut jpeg));
    sideways(codecs::webp::WebPEncoder::new_lossless(&mut webp));
    for file in [png, jpeg, webp] {
        let code = &call("barcodes", &file, json!({}))["barcodes"][0];
        assert!(code["text"] == "up" && code["box"][0].as_u64() >= Some(500), "{code}");
    }
}

#[test]
fn the_common_linear_codes_are_read_lying_or_standing() {
    for (bars, expected) in [
        (EAN13::new("400638133393").unwrap().encode(), "ean 13 4006381333931"),
        (EAN13::new("003600029145").unwrap().encode(), "upc a 036000291452"),
        (EAN8::new("9638507").unwrap().encode(), "ean 8 96385074"),
        (Code128::new("ƁParcel-42").unwrap().encode(), "code 128 Parcel-42"),
        (Code39::new("SHELF7").unwrap().encode(), "code 39 SHELF7"),
        (Code93::new("BIN93").unwrap().encode(), "code 93 BIN93"),
        (TF::interleaved("1540014128876").unwrap().encode(), "itf 15400141288763"),
    ] {
        let picture = pixels(Sheet::new().draw([80, 150, bars.len() * 3, 90], |x, _| bars[x / 3] * 255));
        assert_eq!(codes(&png(picture.rotate90())), [expected]);
        assert_eq!(codes(&png(picture)), [expected]);
    }
}

#[test]
fn every_code_on_a_sheet_is_found_and_none_is_no_error() {
    let sheet = Sheet::new().qr(30, 20, "one").qr(300, 30, "Grüße 你好").qr(160, 250, "three");
    assert_eq!(codes(&png(pixels(sheet))), ["qrcode one", "qrcode Grüße 你好", "qrcode three"]);
    assert_eq!(codes(&png(pixels(Sheet::new().text(40, 40, "Only words")))), [""; 0]);
    assert_eq!(codes(&png(GrayImage::new(1, 1))), [""; 0]);
}

#[test]
fn a_sheet_of_labels_is_read_in_full() {
    let places = || (0..15).map(|number| (number, 15 + number % 5 * 125, 15 + number / 5 * 125));
    let sheet =
        places().fold(Sheet::new(), |sheet, (number, left, top)| sheet.qr(left, top, &number.to_string()));
    assert_eq!(
        codes(&png(pixels(sheet))),
        places().map(|(number, ..)| format!("qrcode {number}")).collect::<Vec<_>>()
    );

    let bars = Code128::new("ƁSame").unwrap().encode();
    let label =
        |sheet: Sheet, (left, top)| sheet.draw([left, top, bars.len() * 2, 40], |x, _| bars[x / 2] * 255);
    let sheet = [(40, 40), (340, 40), (40, 200), (340, 200)].into_iter().fold(Sheet::new(), label);
    assert_eq!(codes(&png(pixels(sheet).rotate180())), ["code 128 Same"; 4]);
}

#[test]
fn grain_is_no_barcode() {
    let mut random = fastrand::Rng::with_seed(1);
    let grain = GrayImage::from_fn(1200, 300, |_, _| [random.u8(..)].into());
    assert_eq!(codes(&png(grain)), [""; 0]);
}

#[test]
fn dark_or_light_ink_shows_on_a_transparent_background() {
    let sheet = pixels(Sheet::new().qr(50, 50, "clear")).into_luma8();
    for ink in [0, 255] {
        let picture = GrayAlphaImage::from_fn(200, 200, |x, y| [ink, 255 - sheet[(x, y)][0]].into());
        assert_eq!(codes(&png(picture)), ["qrcode clear"]);
    }
}

#[test]
fn what_is_no_picture_or_too_large_a_one_is_refused() {
    // A lossless WebP header for 16,000 by 16,000 pixels, none of which follows.
    let huge = b"RIFF\x12\0\0\0WEBPVP8L\x06\0\0\0\x2f\x7f\xfe\x9f\x0f\0";
    let whole = png(pixels(Sheet::new().qr(50, 50, "cut")));
    for (file, expected) in [
        (&huge[..], "picture is 16000 by 16000 pixels"),
        (&png(GrayImage::new(40_000, 1)), "32000 a side"),
        (&whole[..whole.len() / 2], "not a whole PNG"),
        (b"other.png\n", "not a whole PNG"),
        (b"", "not a whole PNG"),
    ] {
        for tool in ["ocr", "barcodes"] {
            let error = call(tool, file, json!({}));
            assert!(error.as_str().unwrap().contains(expected), "{error}");
        }
    }
    let refusal = TestBroker::new(Vision).refused("ocr", json!({"image": "../outside.png"}));
    assert_eq!(refusal.code, RefusalCode::OutsideWorkspace);
}
