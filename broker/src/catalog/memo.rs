//! Lets catalogs that differ only in whose process serves each connection share what was compiled.

use std::{collections::VecDeque, sync::Arc};

use noodle::Provider;
use noodle_policy::Settings;
use noodle_schemas::{Manifest, Tool};
use parking_lot::Mutex;

use super::{Catalog, CatalogBuilder, CatalogError, CatalogTool, Connection, Tools};

/// How many different catalogs are remembered.
const MAX_KEPT: usize = 16;

/// The catalogs that were built last. A provider that is no connection must not change its tools while it is in one.
#[derive(Default)]
pub struct Memo(Mutex<VecDeque<(Recipe, Catalog)>>);

struct Recipe {
    settings: Settings,
    parts: Vec<Part>,
}

enum Part {
    Own(Arc<dyn Provider>),
    Foreign(Box<Manifest>, Vec<Tool>, Connection),
}

impl CatalogBuilder {
    /// [`build`](Self::build), without compiling again what `memo` has seen. A host with many bots saves the time,
    /// and the memory.
    ///
    /// # Errors
    /// As `build`.
    pub fn build_with(self, memo: &Memo) -> Result<Catalog, CatalogError> {
        let part = |(provider, terms): &(Arc<dyn Provider>, Option<Connection>)| match terms {
            Some(terms) => Part::Foreign(Box::new(provider.manifest()), provider.tools(), terms.clone()),
            None => Part::Own(provider.clone()),
        };
        let recipe =
            Recipe { settings: self.settings.clone(), parts: self.providers.iter().map(part).collect() };
        let mut kept = memo.0.lock();
        let twin = kept.iter().position(|(known, _)| known.is(&recipe)).and_then(|index| kept.remove(index));
        let catalog = match twin {
            Some((_, twin)) => self.serving(&recipe, &twin),
            None => self.build()?,
        };
        kept.truncate(MAX_KEPT - 1);
        kept.push_front((recipe, catalog.clone()));
        Ok(catalog)
    }

    /// The twin's tools, with those of each connection bound to this builder's provider.
    fn serving(&self, recipe: &Recipe, twin: &Catalog) -> Catalog {
        let mut tools = Tools { withheld: twin.withheld().to_vec(), ..Tools::default() };
        for tool in twin.tools() {
            let is_its = |part: &Part| matches!(part, Part::Foreign(manifest, ..) if manifest.id == tool.manifest().id);
            let own = self.providers.iter().zip(&recipe.parts).find(|(_, part)| is_its(part));
            tools.insert(own.map_or_else(
                || tool.clone(),
                |((provider, _), _)| {
                    Arc::new(CatalogTool { provider: provider.clone(), loaded: tool.loaded.clone() })
                },
            ));
        }
        Catalog(Arc::new(tools))
    }
}

impl Recipe {
    fn is(&self, other: &Self) -> bool {
        let same_part = |pair: (&Part, &Part)| match pair {
            (Part::Own(one), Part::Own(other)) => Arc::ptr_eq(one, other),
            (Part::Foreign(manifest, tools, terms), Part::Foreign(a, b, c)) => {
                (manifest, tools, terms) == (a, b, c)
            }
            _ => false,
        };
        self.settings == other.settings
            && self.parts.len() == other.parts.len()
            && self.parts.iter().zip(&other.parts).all(same_part)
    }
}
