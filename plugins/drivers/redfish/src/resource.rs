//! Resources and collections.

use proxyhost_sdk::prelude::*;

const MOST_PAGES: usize = 100;

fn fetch(path: &str) -> Result<http::Response> {
    http::get(path).header("Accept", "application/json").header("OData-Version", "4.0").send()
}

pub fn read(path: &str) -> Result<Value> {
    accepted(fetch(path)?).and_then(|response| response.json()).map_err(|error| error.context(path))
}

/// Some controllers refuse a change that does not name the version that it changes.
pub fn patch(path: &str, change: Value) -> Result<()> {
    let mut request = http::patch(path).json(change);
    if let Some(tag) = fetch(path)?.header("ETag") {
        request = request.header("If-Match", tag);
    }
    accepted(request.send()?).map(drop)
}

/// A refusal is an error that quotes the controller's most exact messages.
pub fn accepted(response: http::Response) -> Result<http::Response> {
    if response.status < 400 || response.status == 401 {
        return response.check();
    }
    let body = response.json().ok();
    let Some(error) = body.as_ref().and_then(|body| body.get("error")) else { return response.check() };
    let details = error.get("@Message.ExtendedInfo").and_then(Value::as_list).unwrap_or_default();
    let details = details.iter().filter_map(|detail| detail.get("Message").or(detail.get("MessageId")));
    let words: Vec<_> = error.get("message").into_iter().chain(details).map(Value::to_string).collect();
    Err(Error::execution(format!(
        "the controller answered with status {}: {}",
        response.status,
        words.join(" ")
    )))
}

pub fn link(reference: &Value) -> Option<&str> {
    reference.get("@odata.id")?.as_str()
}

fn links(references: Option<&Value>) -> impl Iterator<Item = &str> {
    references.and_then(Value::as_list).unwrap_or_default().iter().filter_map(link)
}

pub fn member_paths(collection: &str) -> Result<Vec<String>> {
    let (mut paths, mut page) = (Vec::new(), read(collection)?);
    for _ in 0..MOST_PAGES {
        paths.extend(links(page.get("Members")).map(String::from));
        match page.get("Members@odata.nextLink").and_then(Value::as_str) {
            Some(next) => page = read(next)?,
            None => return Ok(paths),
        }
    }
    Err(Error::execution(format!("{collection} has more than {MOST_PAGES} pages")))
}

/// The resources that a list of references leads to.
pub fn members(references: Option<&Value>) -> Result<Vec<Value>> {
    links(references).map(read).collect()
}

/// The path of what a resource refers to, if the controller implements that.
pub fn offered<'a>(resource: &'a Value, key: &str) -> Result<Option<&'a str>> {
    let Some(path) = resource.get(key).and_then(link) else { return Ok(None) };
    Ok((!matches!(fetch(path)?.status, 404 | 501)).then_some(path))
}

/// The members of a collection that a resource refers to, but for empty slots.
pub fn members_at(resource: &Value, key: &str) -> Result<Vec<Value>> {
    let paths = offered(resource, key)?.map(member_paths).transpose()?.unwrap_or_default();
    paths.iter().map(|path| read(path)).filter(|member| member.as_ref().map_or(true, is_present)).collect()
}

pub fn is_present(part: &Value) -> bool {
    part.descend(["Status", "State"]).and_then(Value::as_str) != Some("Absent")
}

/// `keys` is a list of `ours=Their/Path`. What is missing is nil.
pub fn pick(resource: &Value, keys: &str) -> Map {
    let keys = keys.split_whitespace().filter_map(|key| key.split_once('='));
    keys.map(|(ours, theirs)| (ours, resource.descend(theirs.split('/')))).collect()
}

/// A value as the controller spells it, if it lists the values that it takes.
pub fn allowed(holder: &Value, property: &str, wanted: &str) -> Result<String> {
    let choices = holder.get(&format!("{property}@Redfish.AllowableValues")).and_then(Value::as_list);
    let Some(choices) = choices else { return Ok(wanted.into()) };
    let choices: Vec<_> = choices.iter().map(Value::to_string).collect();
    let found = choices.iter().find(|choice| choice.eq_ignore_ascii_case(wanted)).cloned();
    found.ok_or_else(|| {
        Error::invocation(format!("{property} cannot be {wanted}, only {}", choices.join(", ")))
    })
}
