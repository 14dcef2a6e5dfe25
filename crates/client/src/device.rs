//! A first name for this device. The user can change it.

/// Each list is in the order in which to look: most browsers also claim to be the ones after them.
const BROWSERS: [(&str, &str); 7] = [
    ("Edg", "Edge"),
    ("Firefox", "Firefox"),
    ("FxiOS", "Firefox"),
    ("SamsungBrowser", "Samsung Internet"),
    ("CriOS", "Chrome"),
    ("Chrome", "Chrome"),
    ("AppleWebKit", "Safari"),
];
const SYSTEMS: [&str; 7] = [
    "iPhone", "iPad", "Android", "Windows", "CrOS", "Mac", "Linux",
];

pub fn name(user_agent: &str) -> String {
    let browser = BROWSERS
        .into_iter()
        .find(|(sign, _)| user_agent.contains(sign))
        .map_or("Browser", |(_, name)| name);
    let system = SYSTEMS
        .into_iter()
        .find(|system| user_agent.contains(system));
    system.map_or(browser.to_owned(), |system| format!("{system} {browser}"))
}
