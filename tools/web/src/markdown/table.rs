//! Tables. The converter's own drop row headings, and put the cells after a span under the wrong column.

use htmd::{
    Element,
    element_handler::{Context, Handlers},
    node::Node,
};

/// Every row becomes as wide as the widest, so a wider table is given cell by cell.
const MAX_COLUMNS: usize = 64;

struct Cell {
    text: String,
    columns: usize,
    rows: usize,
    /// Old pages lay themselves out with tables, and a Markdown cell is one line.
    holds_blocks: bool,
}

pub fn convert(handlers: &dyn Handlers, table: &Element) -> String {
    let cell = |node: &Node| {
        let span = |name| node.attr(name).and_then(|span| span.trim().parse().ok()).unwrap_or(1_u16).max(1);
        let block = node.find(|node| matches!(node.tag_name(), Some("table" | "pre" | "h1" | "h2")));
        Cell {
            text: handlers.walk_children_content(node, Context::BLOCK).trim().to_owned(),
            columns: span("colspan").into(),
            rows: span("rowspan").into(),
            holds_blocks: block.is_some(),
        }
    };
    let rows = |section: &Node| each(section, &["tr"], |row| each(row, &["th", "td"], cell));
    let rows = each(table.node, &["thead", "tbody", "tfoot"], rows).into_iter().flatten();
    let rows: Vec<_> = rows.filter(|row| !row.is_empty()).collect();

    let mut blocks = each(table.node, &["caption"], |caption| cell(caption).text);
    match grid(&rows) {
        Some(grid) => blocks.push(grid),
        None => {
            blocks.extend(rows.into_iter().flatten().map(|cell| cell.text).filter(|text| !text.is_empty()))
        }
    }
    format!("\n\n{}\n\n", blocks.join("\n\n"))
}

fn grid(rows: &[Vec<Cell>]) -> Option<String> {
    // For each column, the first row in which no earlier cell covers it.
    let (mut free_from, mut lines) = ([0; MAX_COLUMNS], Vec::new());
    for (number, row) in rows.iter().enumerate() {
        let mut line = Vec::new();
        for cell in row {
            let column = free_from.iter().position(|free| *free <= number).filter(|_| !cell.holds_blocks)?;
            free_from.iter_mut().skip(column).take(cell.columns).for_each(|free| *free = number + cell.rows);
            line.resize(column, String::new());
            let words: Vec<_> = cell.text.split_ascii_whitespace().collect();
            line.push(words.join(" ").replace("\\|", "|").replace('|', "\\|"));
        }
        lines.push(line);
    }
    let width = lines.iter().map(Vec::len).max().filter(|width| *width > 1)?;
    lines.insert(1, vec!["-".into(); width]);
    let lines =
        lines.iter().map(|line| format!("| {} |{}", line.join(" | "), " |".repeat(width - line.len())));
    Some(lines.collect::<Vec<_>>().join("\n"))
}

fn each<T>(node: &Node, names: &[&str], read: impl Fn(&Node) -> T) -> Vec<T> {
    let is_wanted = |child: &Node| child.tag_name().is_some_and(|name| names.contains(&name));
    node.children().iter().filter(is_wanted).map(|child| read(&child)).collect()
}
