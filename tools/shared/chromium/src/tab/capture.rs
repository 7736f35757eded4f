//! Pictures of a page.

use base64::{Engine, prelude::BASE64_STANDARD};
use chromiumoxide_cdp::cdp::browser_protocol::page::{
    CaptureScreenshotParams, GetLayoutMetricsParams, Viewport,
};
use noodle::{Result, Value, json};

use super::{Tab, input::Point};
use crate::{Answer, action::Screenshot};

/// The most pixels on a side. A larger page is cut there.
const MAX_SIDE: f64 = 16_384.0;
const MAX_PIXELS: f64 = 40e6;

impl Tab {
    pub(super) async fn screenshot(&self, screenshot: Screenshot) -> Result<Answer> {
        self.readable().await;
        let (mut clip, mut note) = (self.area(screenshot).await?, String::new());
        if let Some(clip) = &mut clip {
            let width = clip.width.clamp(1.0, MAX_SIDE);
            let height = clip.height.clamp(1.0, MAX_SIDE.min((MAX_PIXELS / width).floor()));
            if width < clip.width || height < clip.height {
                note = format!(", cut to {width} by {height} pixels");
            }
            (clip.width, clip.height) = (width, height);
        }
        let capture = CaptureScreenshotParams {
            capture_beyond_viewport: Some(clip.is_some()),
            optimize_for_speed: Some(true),
            clip,
            ..Default::default()
        };
        let picture = BASE64_STANDARD.decode(self.session.call(capture).await?.data)?;
        Ok(Answer::file(self.describe().await? + &note, picture))
    }

    /// The part of the page to show, unless it is what is in view.
    async fn area(&self, Screenshot { r#ref, full_page }: Screenshot) -> Result<Option<Viewport>> {
        let metrics = || self.session.call(GetLayoutMetricsParams::default());
        let Some(reference) = r#ref else {
            if full_page != Some(true) {
                return Ok(None);
            }
            let page = metrics().await?.css_content_size;
            return Ok(Some(Viewport { x: 0.0, y: 0.0, width: page.width, height: page.height, scale: 1.0 }));
        };
        let mut element = &self.element(&reference)?;
        let mut corners: [Point; 2] = self.finish(element, "corners", Value::Null).await?;
        while let Some(holder) = &element.frame.holder {
            // A scroll reaches the frames around this one a little later.
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
            (corners, element) = (self.finish(holder, "around", json!(corners)).await?, holder);
        }
        let ([start, end], view) = (corners, metrics().await?.css_visual_viewport);
        let (x, y) = (start.x + view.page_x, start.y + view.page_y);
        Ok(Some(Viewport { x, y, width: end.x - start.x, height: end.y - start.y, scale: 1.0 }))
    }
}
