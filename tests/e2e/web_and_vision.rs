//! The web and vision tools, each in its confined process.
#![cfg(all(feature = "vision", feature = "web"))]

#[path = "../../tools/vision/tests/sheet/mod.rs"]
mod sheet;
#[path = "../../tools/web/tests/site/mod.rs"]
mod site;

use sheet::Sheet;
use site::Site;

use crate::harness::{Project, program};

fn ticket() -> Vec<u8> {
    let sheet = Sheet::new().text(40, 40, "Platform 9 at noon").qr(400, 200, "ticket:4711");
    let mut file = Vec::new();
    png::Encoder::new(&mut file, Sheet::WIDTH, Sheet::HEIGHT)
        .write_header()
        .unwrap()
        .write_image_data(&sheet.0)
        .unwrap();
    file
}

#[test]
fn a_bot_fetches_a_picture_and_reads_its_text_and_qr_code() {
    let Some(_) = program("tesseract") else { return };
    let site = Site::start(|path| match path {
        "/" => ("200 OK\nContent-Type: text/html".into(), "<h1>Trip</h1><a href=t.png>Ticket</a>".into()),
        _ => ("200 OK\nContent-Type: image/png".into(), ticket()),
    });
    let project = Project::with("grants = ['web']\nassigned = { site = ['localhost'] }");
    let fetch = format!("messenger tool web fetch --url {}", site.url("/"));
    project.agent(&fetch).expect(1, &["not on the public internet"]);
    assert!(site.requests.lock().unwrap().is_empty());

    project.configure(&format!("[providers.web]\nallow = ['localhost:{}']", site.port));
    let script = format!(
        "set -e
         link=$({fetch} | grep -o 'http[^)]*')
         messenger tool web download --url $link --output ticket.png
         messenger tool vision ocr --image ticket.png
         messenger tool vision barcodes --image ticket.png"
    );
    project.agent(&script).expect(0, &["image/png", "Platform 9 at noon", "ticket:4711"]);
    assert_eq!(std::fs::read(project.path("ticket.png")).unwrap(), ticket());
    assert_eq!(*site.requests.lock().unwrap(), ["/", "/t.png"]);
}

#[test]
fn the_manual_does_what_it_shows() {
    crate::docs::follow("docs/web-and-vision.md");
}
