//! Text from manifests and sites, made fit to show and to compare.

use unicode_normalization::UnicodeNormalization;

/// Longer "tags" are captions or junk.
pub const MAX_TAG_CHARS: usize = 200;

/// One line with single spaces, and nothing that steers a terminal or reverses the text around it.
pub fn one_line(text: &str) -> String {
    let gap =
        |c: char| c.is_whitespace() || c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut line = String::with_capacity(text.len());
    for word in text.split(gap).filter(|word| !word.is_empty()) {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
    }
    line
}

/// The start of some text, short enough for a message.
pub fn excerpt(text: &str) -> String {
    one_line(&text.chars().take(300).collect::<String>())
}

/// The same for spellings that differ only in letter case, spacing or Unicode form.
pub fn fold(text: &str) -> String {
    one_line(&text.nfkc().collect::<String>().to_lowercase())
}

/// A tag such as `black_swan` as words.
pub fn spaced(tag: &str) -> String {
    one_line(&tag.replace('_', " "))
}

/// A collection's tag, however it is spelled.
pub fn tag_key(tag: &str) -> String {
    spaced(&fold(tag))
}

/// The text of a fragment of HTML.
pub fn without_markup(html: &str) -> String {
    let mut parts = html.split('<');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once('>').filter(|_| part.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')) {
            // Wikis repeat a name in a hidden element, for machines.
            Some((element, _)) if element.replace(' ', "").contains("display:none") => {}
            Some((_, content)) => text.push_str(content),
            None => text.extend(["<", part]),
        }
    }
    one_line(&html_escape::decode_html_entities(&text))
}

/// Gives a scheme to a URL that starts with `//`.
pub fn with_scheme(url: &str) -> String {
    if url.starts_with("//") { format!("https:{url}") } else { url.to_owned() }
}

/// A link that is safe to put in a page.
pub fn web_link(url: &str) -> Option<String> {
    url::Url::parse(&with_scheme(url)).ok().filter(|url| matches!(url.scheme(), "http" | "https")).map(Into::into)
}
