//! The `ocr` tool, which runs Tesseract.

use std::process::Stdio;

use image::GrayImage;
use noodle::{Context, Error, ReadFile, Result};
use tokio::{io::AsyncWriteExt, process::Command};

use crate::picture::{self, Bounds};

#[derive(noodle::Args, serde::Deserialize)]
pub struct Ocr {
    /// The picture.
    #[noodle(file = "read")]
    image: ReadFile,
    /// The languages of the text, by Tesseract's codes, such as `deu`, `fra` or `chi_sim`. The default is `eng`.
    #[schemars(length(min = 1, max = 8), inner(regex(pattern = "^[a-z]{3}(_[a-z]+)*$")))]
    languages: Option<Vec<String>>,
    /// Give a box for each word, and not for each line.
    #[serde(default)]
    words: bool,
}

#[derive(noodle::Output, serde::Serialize, Default)]
pub struct Reading {
    /// All the text, with an empty line between paragraphs.
    text: String,
    /// Each line, or word, in reading order.
    boxes: Vec<Piece>,
}

#[derive(noodle::Output, serde::Serialize)]
struct Piece {
    text: String,
    #[serde(rename = "box")]
    bounds: Bounds,
    /// From 0 to 100. A line has that of its least certain word.
    confidence: u8,
}

/// A word, and the numbers of the block, paragraph and line that it is in.
struct Word([u32; 3], Piece);

impl Ocr {
    pub async fn run(self, context: &Context) -> Result<Reading> {
        let picture = context.blocking(move || picture::open(&self.image)).await??;
        let languages = self.languages.map_or("eng".into(), |languages| languages.join("+"));
        let table = tesseract(context, &picture, &languages).await?;

        let (mut reading, mut previous) = (Reading::default(), None::<[u32; 3]>);
        for Word(place @ [block, paragraph, _], word) in table.lines().filter_map(Word::parse) {
            reading.text += match previous {
                None => "",
                Some(previous) if previous == place => " ",
                Some([b, p, _]) if [b, p] == [block, paragraph] => "\n",
                Some(_) => "\n\n",
            };
            reading.text += &word.text;
            match reading.boxes.last_mut() {
                Some(line) if previous == Some(place) && !self.words => line.extend(&word),
                _ => reading.boxes.push(word),
            }
            previous = Some(place);
        }
        Ok(reading)
    }
}

/// Tesseract's table of words. It gets bare pixels through a pipe, so it parses nothing of the bot's file.
async fn tesseract(context: &Context, picture: &GrayImage, languages: &str) -> Result<String> {
    let mut child = Command::new(context.program("tesseract").await?)
        .args(["stdin", "stdout", "-l", languages, "-c", "tessedit_create_tsv=1"])
        // Its threads spend more time waiting for each other than they save.
        .env("OMP_THREAD_LIMIT", "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        // The broker drops a call that is cancelled or late.
        .kill_on_drop(true)
        .spawn()?;
    let header = format!("P5 {} {} 255\n", picture.width(), picture.height());
    let mut input = child.stdin.take().ok_or_else(|| Error::new("Tesseract has no input."))?;
    let feed = async move { input.write_all(header.as_bytes()).await.and(input.write_all(picture).await) };
    let (fed, output) = tokio::join!(feed, child.wait_with_output());
    let output = output?;

    // With one language of several missing, it only warns, and reads the text wrongly.
    let complaints = String::from_utf8_lossy(&output.stderr);
    let missing = |language: &&str| complaints.contains(&format!("Failed loading language '{language}'"));
    if let Some(language) = languages.split('+').find(missing) {
        let package = language.replace('_', "-");
        return Err(Error::new(format!(
            "The language `{language}` is not installed. The operator runs: apt install tesseract-ocr-{package}"
        )));
    }
    if !output.status.success() {
        return Err(Error::new(format!("Tesseract failed ({}): {}", output.status, complaints.trim())));
    }
    fed?;
    Ok(String::from_utf8(output.stdout)?)
}

impl Word {
    /// The table's other rows are its heading, and the pages, blocks and lines, which have no text.
    fn parse(row: &str) -> Option<Self> {
        let cells: [&str; 12] = row.split('\t').collect::<Vec<_>>().try_into().ok()?;
        let [_, _, block, paragraph, line, _, left, top, width, height, confidence, text] = cells;
        let [block, paragraph, line, left, top, width, height] =
            [block, paragraph, line, left, top, width, height].map(|number| number.parse().ok());
        let word = Piece {
            text: Some(text.trim()).filter(|text| !text.is_empty())?.to_owned(),
            bounds: [left?, top?, width?, height?],
            confidence: confidence.parse::<f32>().ok()? as u8,
        };
        Some(Self([block?, paragraph?, line?], word))
    }
}

impl Piece {
    fn extend(&mut self, word: &Self) {
        self.bounds = picture::union(self.bounds, word.bounds);
        self.confidence = self.confidence.min(word.confidence);
        self.text.extend([" ", &word.text]);
    }
}
