use url::Url;

/// The URL to ask for pages. A `base_url` may stop anywhere along the site's usual path, and the rest is added.
pub fn endpoint(usual: &str, base_url: Option<&Url>) -> Url {
    let usual = Url::parse(usual).expect("a site's endpoint is a URL");
    let Some(base) = base_url else { return usual };
    let segments = |url| Url::path(url).split('/').filter(|segment| !segment.is_empty()).collect::<Vec<_>>();
    let mut path = segments(base);
    let wanted = segments(&usual);
    let given = wanted.iter().position(|segment| Some(segment) == path.last()).map_or(0, |last| last + 1);
    path.extend(&wanted[given..]);
    let mut url = base.clone();
    url.set_path(&(path.join("/") + if usual.path().ends_with('/') { "/" } else { "" }));
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_may_stop_anywhere_along_the_usual_path() {
        let path =
            |base: &str| endpoint("https://example.org/v1/images/", base.parse().ok().as_ref()).path().to_owned();
        for base in ["http://proxy", "http://proxy/v1", "http://proxy/v1/images", "http://proxy/v1/images/"] {
            assert_eq!(path(base), "/v1/images/", "{base}");
        }
        assert_eq!(path("http://proxy/site/"), "/site/v1/images/");
        assert_eq!(path("http://proxy/site/images"), "/site/images/");
    }
}
