//! The pointer and the keyboard. Their events are Chromium's own, which a page cannot tell from a person's.

use std::time::Duration;

use chromiumoxide_cdp::cdp::browser_protocol::{
    dom::GetDocumentParams,
    input::{DispatchMouseEventParams, DispatchMouseEventType, InsertTextParams, MouseButton},
};
use futures_util::future::try_join_all;
use noodle::{Result, Value, json};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::{
    Tab,
    element::{Element, Retries, Step},
    keys,
};
use crate::action::{Click, Fill, Hover, Key, Scroll, Select};

/// Just over one frame. An element that has not moved in this time stands still.
const STILLNESS: Duration = Duration::from_millis(18);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
}

impl Tab {
    pub(super) async fn click(&self, click: Click) -> Result<String> {
        let (element, mark) = (self.element(&click.r#ref)?, self.mark()?);
        self.press(&element, &click).await?;
        self.settle(mark, Some(&element.frame), "Clicked.").await
    }

    pub(super) async fn press(&self, element: &Element, click: &Click) -> Result<()> {
        let Point { x, y } = self.aim(element, true).await?;
        let (button, bit) =
            if click.right == Some(true) { (MouseButton::Right, 2) } else { (MouseButton::Left, 1) };
        let strokes =
            [(DispatchMouseEventType::MousePressed, bit), (DispatchMouseEventType::MouseReleased, 0)];
        let counts = 1..=1 + i64::from(click.double == Some(true));
        let events = counts.flat_map(|count| strokes.clone().map(|stroke| (count, stroke)));
        // All are sent at once, so that no cancelled call leaves a button down.
        let sent = events.map(|(count, (kind, buttons))| {
            self.session.call(DispatchMouseEventParams {
                button: Some(button.clone()),
                buttons: Some(buttons),
                click_count: Some(count),
                ..DispatchMouseEventParams::new(kind, x, y)
            })
        });
        try_join_all(sent.collect::<Vec<_>>()).await.map(drop)
    }

    pub(super) async fn hover(&self, Hover { r#ref }: Hover) -> Result<String> {
        let (element, mark) = (self.element(&r#ref)?, self.mark()?);
        self.aim(&element, false).await?;
        self.settle(mark, Some(&element.frame), "The pointer is on it.").await
    }

    pub(super) async fn fill(&self, Fill { r#ref, text, submit }: Fill) -> Result<String> {
        let (element, mark) = (self.element(&r#ref)?, self.mark()?);
        // Sent to the field's own process, since Chromium may not yet know that the focus is there.
        let session = &element.frame.session;
        match self.finish(&element, "fill", json!(text)).await? {
            true if text.is_empty() => keys::press(session, "Delete").await?,
            true => _ = session.call(InsertTextParams::new(text)).await?,
            false => {}
        }
        if submit == Some(true) {
            keys::press(session, "Enter").await?;
        }
        self.settle(mark, Some(&element.frame), "Filled.").await
    }

    pub(super) async fn select(&self, Select { r#ref, options }: Select) -> Result<String> {
        let (element, mark) = (self.element(&r#ref)?, self.mark()?);
        self.finish::<bool>(&element, "select", json!(options)).await?;
        self.settle(mark, Some(&element.frame), "Selected.").await
    }

    pub(super) async fn key(&self, Key { key, r#ref }: Key) -> Result<String> {
        let (element, mark) = (r#ref.map(|own| self.element(&own)).transpose()?, self.mark()?);
        if let Some(element) = &element {
            self.finish::<()>(element, "focus", Value::Null).await?;
        }
        let frame = element.as_ref().map(|element| &*element.frame);
        keys::press(frame.map_or(&self.session, |frame| &frame.session), &key).await?;
        self.settle(mark, frame, "Pressed.").await
    }

    pub(super) async fn scroll(&self, Scroll { r#ref, down, right }: Scroll) -> Result<String> {
        let element = match r#ref {
            Some(reference) => self.element(&reference)?,
            None => {
                let (frame, document) =
                    (self.frame(None), GetDocumentParams { depth: Some(0), pierce: None });
                Element { frame, node: *self.session.call(document).await?.root.backend_node_id.inner() }
            }
        };
        let (mark, distance) = (self.mark()?, json!({"down": down, "right": right}));
        let (at, most): (i64, i64) = self.finish(&element, "scroll", distance).await?;
        // A page hears of a scroll with its next frame.
        sleep(STILLNESS * 2).await;
        self.settle(mark, Some(&element.frame), &format!("Scrolled to {at} of {most} pixels down.")).await
    }

    /// Puts the pointer on an element, once that is visible, still, uncovered and, if asked, enabled.
    async fn aim(&self, element: &Element, enabled: bool) -> Result<Point> {
        let mut retries = Retries::new();
        loop {
            let first = json!({"attempt": retries.count, "enabled": enabled, "hovered": false});
            let mut step = self.locate(element, first).await?;
            if let Step::Done(point) = step {
                let moved =
                    DispatchMouseEventParams::new(DispatchMouseEventType::MouseMoved, point.x, point.y);
                tokio::join!(self.session.call(moved), sleep(STILLNESS)).0?;
                // Chromium routes the pointer to a frame by what it has last drawn, which may be out of date.
                let again =
                    json!({"attempt": 0, "enabled": enabled, "hovered": element.frame.holder.is_some()});
                step = match self.locate(element, again).await? {
                    Step::Done(now) if now != point => Step::Wait("moves".into()),
                    // What is only pointed at may answer by covering itself.
                    Step::Wait(reason) if !enabled && reason.starts_with("is covered") => Step::Done(point),
                    step => step,
                };
            }
            if let Some(point) = retries.take(step).await? {
                return Ok(point);
            }
        }
    }

    /// A point of the tab at which the element is on top, in its frame and in each around that.
    async fn locate(&self, mut element: &Element, input: Value) -> Result<Step<Point>> {
        let mut step = self.step(element, "point", input).await?;
        while let (Step::Done(point), Some(holder)) = (&step, &element.frame.holder) {
            (step, element) = (self.step(holder, "through", json!(point)).await?, holder);
        }
        Ok(step)
    }
}
