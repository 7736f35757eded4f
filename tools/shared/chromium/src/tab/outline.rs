//! A page as lines of text, and waiting for what they say.

use std::time::Duration;

use noodle::Result;
use tokio::time::{Instant, sleep};

use super::{
    Tab,
    element::{Element, References},
    tree::{Item, squeezed},
};
use crate::{
    Owner,
    action::{Inspect, Wait, duration},
    failure, quoted,
};

/// How much of an outline, or of a script's result, one call gives.
pub(super) const MAX_RESULT_BYTES: usize = 40_000;
const MAX_NAME_CHARACTERS: usize = 8000;

/// An outline that is being read in parts, which then fit together and cost one look at the page.
pub(super) struct Outline {
    root: Option<String>,
    moved: u64,
    lines: Vec<String>,
}

impl Tab {
    pub(super) async fn inspect(&self, Inspect { r#ref, offset }: Inspect) -> Result<String> {
        let (offset, moved) = (offset.unwrap_or(0), self.state.borrow().moved);
        let unread =
            self.unread.lock().take().filter(|own| offset > 0 && own.root == r#ref && own.moved == moved);
        let lines = match unread {
            Some(outline) => outline.lines,
            None => self.outline(r#ref.as_deref()).await?,
        };
        let mut text = self.describe().await?;
        for (number, line) in lines.iter().enumerate().skip(offset) {
            if text.len() > MAX_RESULT_BYTES {
                text += &format!("\n[{} more lines: inspect with offset {number}]", lines.len() - number);
                *self.unread.lock() = Some(Outline { root: r#ref, moved, lines });
                break;
            }
            text.extend(["\n", line]);
        }
        Ok(text)
    }

    async fn outline(&self, root: Option<&str>) -> Result<Vec<String>> {
        let (owner, root) = (self.present_owner()?, root.map(|own| self.element(own)).transpose()?);
        self.readable().await;
        let items = self.items().await?;
        let shown = match &root {
            Some(root) => std::slice::from_ref(
                find(&items, root)
                    .ok_or_else(|| failure!("The element is no longer shown. Inspect the page."))?,
            ),
            None => &items,
        };
        let (mut lines, mut references) = (Vec::new(), self.references.lock());
        references.prune(&self.state.borrow());
        write(shown, 0, &mut references, &owner, &mut lines);
        Ok(lines)
    }

    pub(super) async fn wait(&self, wait: Wait) -> Result<String> {
        let patience = duration(wait.seconds);
        if let Wait { text: None, gone: None, url: None, seconds } = wait {
            seconds.ok_or_else(|| failure!("Give `text`, `gone`, `url` or `seconds`."))?;
            sleep(patience).await;
            return self.describe().await;
        }
        let deadline = Instant::now() + patience;
        loop {
            let began = Instant::now();
            // A page that is being replaced cannot be read, which is one more reason to wait.
            match self.lack(&wait).await.unwrap_or_else(|error| Some(error.to_string())) {
                None => return self.describe().await,
                Some(lack) if began >= deadline => {
                    return Err(failure!("Waited {} seconds. {lack}", patience.as_secs_f64()));
                }
                // A large page gets as much time as reading it takes.
                Some(_) => sleep(began.elapsed().max(Duration::from_millis(50))).await,
            }
        }
    }

    /// What is still to happen.
    async fn lack(&self, Wait { text, gone, url, .. }: &Wait) -> Result<Option<String>> {
        if let Some(part) = url
            && !self.page().await?.url.contains(part)
        {
            return Ok(Some(format!("The page is still {}", self.describe().await?)));
        }
        let said =
            if text.is_some() || gone.is_some() { Item::text(&self.items().await?) } else { String::new() };
        let says = |text: &&String| said.contains(&squeezed(text));
        let missing = text.as_ref().filter(|text| !says(text)).map(|text| ("does not show", text));
        let lack = missing.or(gone.as_ref().filter(says).map(|text| ("still shows", text)));
        Ok(lack.map(|(verb, text)| format!("The page {verb} {}.", quoted(text, 200))))
    }
}

fn find<'a>(items: &'a [Item], wanted: &Element) -> Option<&'a Item> {
    let is_it = |own: &Element| own.node == wanted.node && own.frame.id == wanted.frame.id;
    items.iter().find_map(|item| match &item.element {
        Some(own) if is_it(own) => Some(item),
        _ => find(&item.children, wanted),
    })
}

fn write(items: &[Item], depth: usize, references: &mut References, owner: &Owner, lines: &mut Vec<String>) {
    for item in items {
        let reference =
            item.element.as_ref().map(|element| format!("e{}", references.number(element, owner)));
        let role = Some(item.role.clone()).filter(|role| !role.is_empty());
        let name = (!item.name.is_empty()).then(|| quoted(&item.name, MAX_NAME_CHARACTERS));
        let words: Vec<_> =
            [reference, role, name].into_iter().flatten().chain(item.details.clone()).collect();
        lines.push("  ".repeat(depth) + &words.join(" "));
        write(&item.children, depth + 1, references, owner, lines);
    }
}
