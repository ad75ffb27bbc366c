//! What stands between an attribute's parentheses.

use proc_macro2::TokenStream;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, Parser};
use syn::punctuated::Punctuated;
use syn::{LitStr, Path, Result, Token};

#[derive(Default)]
pub struct Options {
    pub name: Option<String>,
    pub kind: Option<String>,
    pub version: Option<syn::Expr>,
    pub proxytypes: Vec<LitStr>,
    pub modules: Vec<Path>,
    /// The modules that declare a driver's settings. An empty list says that it has none of its own.
    pub settings: Option<Vec<Path>>,
    /// Each need, as the manifest's key and one entry under it.
    pub needs: Vec<(&'static str, String)>,
    pub stateless: bool,
    pub ignores_grains: bool,
}

impl Options {
    pub fn parse(tokens: TokenStream, accepted: &[&str]) -> Result<Self> {
        let mut options = Self::default();
        let parser = syn::meta::parser(|meta| {
            let key = meta.path.require_ident()?.to_string();
            match accepted.iter().copied().find(|accepted| *accepted == key) {
                Some("name") => options.name = Some(meta.value()?.parse::<LitStr>()?.value()),
                Some("kind") => options.kind = Some(meta.value()?.parse::<LitStr>()?.value()),
                Some("version") => options.version = Some(meta.value()?.parse()?),
                Some("proxytypes") => options.proxytypes = list(&meta)?,
                Some("modules") => options.modules = list(&meta)?,
                Some("settings") => options.settings = Some(list(&meta)?),
                Some("stateless") => options.stateless = true,
                Some("ignores_grains") => options.ignores_grains = true,
                Some("needs") => meta.parse_nested_meta(|need| options.need(&need))?,
                _ => return Err(meta.error(format!("expected one of: {}", accepted.join(", ")))),
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }

    fn need(&mut self, meta: &ParseNestedMeta) -> Result<()> {
        let key = meta.path.require_ident()?.to_string();
        match ["calls", "endpoints", "secrets", "folders"].into_iter().find(|list| *list == key) {
            Some(key) => self.needs.extend(list::<LitStr>(meta)?.iter().map(|entry| (key, entry.value()))),
            None if meta.input.peek(syn::token::Paren) => {
                return Err(meta.error("expected a transport, or one of: calls, endpoints, secrets, folders"));
            }
            // The host knows which transports exist, and refuses any other by name.
            None => self.needs.push(("transports", key)),
        }
        Ok(())
    }
}

fn list<T: Parse>(meta: &ParseNestedMeta) -> Result<Vec<T>> {
    let content;
    syn::parenthesized!(content in meta.input);
    Ok(Punctuated::<T, Token![,]>::parse_terminated(&content)?.into_iter().collect())
}
