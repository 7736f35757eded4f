//! Which items a listing shows, and how much of each.

use crate::Entry;

const DEFAULT_LIMIT: usize = 100;
/// Invitations carry pages of boilerplate.
const DESCRIPTION_BYTES: usize = 300;

/// The arguments that every listing has.
#[derive(Default, noodle::Args, serde::Deserialize)]
pub struct View {
    /// Only those with this text in their title, location or description, in any case.
    search: Option<String>,
    /// Give whole descriptions, and attendees.
    #[serde(default)]
    pub full: bool,
    /// How many to give. The default is 100.
    #[schemars(range(min = 1, max = 10_000))]
    limit: Option<usize>,
    /// How many to pass over first.
    skip: Option<usize>,
}

impl View {
    /// For the result of a change, which shows all of one item.
    pub fn whole() -> Self {
        Self { full: true, ..Self::default() }
    }

    /// The items that were asked for and, if there are more, a sentence that says how to get them.
    pub fn page<T>(&self, mut items: Vec<T>, entry: impl Fn(&T) -> &Entry) -> (Vec<T>, Option<String>) {
        if let Some(search) = self.search.as_deref().map(str::to_lowercase) {
            items.retain(|item| {
                let Entry { title, location, description, .. } = entry(item);
                location
                    .iter()
                    .chain(description)
                    .chain([title])
                    .any(|text| text.to_lowercase().contains(&search))
            });
        }
        let (total, skip) = (items.len(), self.skip.unwrap_or(0));
        let page: Vec<_> = items.into_iter().skip(skip).take(self.limit.unwrap_or(DEFAULT_LIMIT)).collect();
        let next = skip + page.len();
        (page, (next < total).then(|| format!("There are {total}. For more, call again with skip={next}.")))
    }

    /// An entry's description, or the start of a long one.
    pub fn description(&self, entry: &Entry) -> Option<String> {
        let text = entry.description.as_deref()?;
        Some(match text.split_at(text.floor_char_boundary(DESCRIPTION_BYTES)) {
            (start, rest) if !self.full && !rest.is_empty() => format!("{start}[Cut. Ask with full=true.]"),
            _ => text.to_owned(),
        })
    }
}
