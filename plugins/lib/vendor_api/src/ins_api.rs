//! Cisco's NX-API, in its `ins_api` form, which unlike JSON-RPC takes pipes and ` ; `. It needs `needs(http)`.

use proxyhost_sdk::prelude::*;

const COOKIE: &str = "nxapi_auth=";

#[derive(Default)]
pub struct InsApi {
    /// With it, the switch does not ask its AAA servers again for each request.
    cookie: Option<String>,
}

/// The switch's answer to one command.
pub struct Output {
    pub command: String,
    /// 200 is a success, 400 a rejected command, and 500 a failure behind the web server.
    pub code: u16,
    /// Text or data. For a failure, it is the switch's words.
    pub body: Value,
}

impl Output {
    pub fn text(&self) -> String {
        if self.body.is_truthy() { self.body.to_string() } else { String::new() }
    }

    pub fn rejection(&self) -> Error {
        Error::execution(format!(
            "The command \"{}\" raised the error \"{}\".",
            self.command,
            self.text().trim()
        ))
    }

    pub fn accepted(self) -> Result<Self> {
        if self.code == 200 { Ok(self) } else { Err(self.rejection()) }
    }

    fn read(mut output: Map, command: &str) -> Result<Self> {
        let code =
            output.take("code").map_err(|error| Error::execution(format!("NX-API's reply: {error}")))?;
        let keys: &[&str] = if code == 200 { &["body"] } else { &["clierror", "msg"] };
        let body = keys.iter().find_map(|key| output.remove(key)).unwrap_or("".into());
        Ok(Self { command: output.read("input")?.unwrap_or(command.to_owned()), code, body })
    }
}

impl InsApi {
    /// `kind` is `cli_show_ascii`, `cli_show` or `cli_conf`. The switch stops at the first command that it rejects.
    pub fn send(
        &mut self,
        commands: &[impl AsRef<str>],
        kind: &str,
        timeout: Duration,
    ) -> Result<Vec<Output>> {
        let commands = commands.iter().flat_map(|command| command.as_ref().split(" ; "));
        let commands: Vec<_> = commands.map(str::trim).filter(|command| !command.is_empty()).collect();
        if commands.is_empty() {
            return Ok(Vec::new());
        }
        if let Some(place) = commands.iter().position(|command| netconfig::bytes::has_strays(command)) {
            return Err(Error::invocation(format!(
                "line {} is not UTF-8, which NX-API cannot carry",
                place + 1
            )));
        }
        // The switch reads the members in this order only.
        let request = map! {
            "version" => "1.0", "type" => kind, "chunk" => "0", "sid" => "1",
            "input" => commands.join(" ; "), "output_format" => "json",
        };
        let response = self.post(&map! { "ins_api" => request }, timeout)?;
        // Errors come under any status, so that counts only if the body is not NX-API's.
        let Some(reply) = response.json().ok().and_then(|reply| reply.get("ins_api").cloned()) else {
            let status = response.status;
            let error =
                response.check().err().unwrap_or(Error::execution("what answers there is not NX-API"));
            if status < 500 {
                return Err(error);
            }
            return Ok(vec![Output {
                command: commands.join(" ; "),
                code: status,
                body: error.message.into(),
            }]);
        };
        let outputs = reply.descend(["outputs", "output"]).unwrap_or(&reply).clone();
        let outputs = Vec::<Map>::from_value(outputs)
            .map_err(|error| Error::execution(format!("NX-API's reply {error}")))?;
        if outputs.is_empty() {
            return Err(Error::execution("NX-API gave no output"));
        }
        let named = commands.iter().copied().chain(std::iter::repeat(""));
        outputs.into_iter().zip(named).map(|(output, command)| Output::read(output, command)).collect()
    }

    fn post(&mut self, body: &Map, timeout: Duration) -> Result<http::Response> {
        let request = || http::post("ins").json(body.clone()).timeout(timeout);
        let mut response = match &self.cookie {
            Some(cookie) => request().header("Cookie", cookie).send()?,
            None => request().send()?,
        };
        // A cookie lasts ten minutes. The switch has run nothing of a request that it answers so.
        if response.status == 401 && self.cookie.take().is_some() {
            response = request().send()?;
        }
        let cookies = response.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case("set-cookie"));
        if let Some(cookie) =
            cookies.filter_map(|(_, value)| value.split(';').next()).find(|it| it.starts_with(COOKIE))
        {
            self.cookie = Some(cookie.to_owned());
        }
        Ok(response)
    }
}
