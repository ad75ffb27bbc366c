//! `#[template(...)]`, on the parameter that gets a config from the host.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Error, Ident, LitStr, Path, Result, Token};

const ROLES: [&str; 7] = ["file", "text", "engine", "context", "defaults", "saltenv", "variable"];

pub struct Template {
    /// The name of the parameter that has the attribute.
    pub into: String,
    /// Each role with the name that callers use for it, in the order written.
    pub roles: Vec<(Ident, String)>,
    verbatim: bool,
    on_error: Option<Path>,
}

impl Template {
    pub fn parse(attr: &Attribute, into: String) -> Result<Self> {
        let mut template = Self { into, roles: Vec::new(), verbatim: false, on_error: None };
        attr.parse_nested_meta(|meta| {
            let key = meta.path.require_ident()?.clone();
            if key == "verbatim" {
                template.verbatim = true;
            } else if key == "on_error" {
                template.on_error = Some(meta.value()?.parse()?);
            } else if !ROLES.iter().any(|role| key == role) {
                return Err(meta.error(format!("expected one of: {}, verbatim, on_error", ROLES.join(", "))));
            } else if meta.input.peek(Token![=]) {
                template.roles.push((key, meta.value()?.parse::<LitStr>()?.value()));
            } else {
                template.roles.push((key.clone(), key.to_string()));
            }
            Ok(())
        })?;
        if !template.roles.iter().any(|(role, _)| role == "file" || role == "text") {
            return Err(Error::new_spanned(
                attr,
                "a config comes from a `file` or a `text`; name one or both",
            ));
        }
        Ok(template)
    }

    /// The default of a parameter that the function leaves to the macro.
    pub fn default_of(role: &Ident) -> TokenStream {
        if role == "engine" { quote!("jinja") } else { quote!(()) }
    }

    /// An expression for the manifest's `TemplateParams`.
    pub fn declaration(&self) -> TokenStream {
        let Self { into, verbatim, .. } = self;
        let params = quote!(::proxyhost_sdk::export::TemplateParams);
        let roles = self.roles.iter().map(|(role, name)| quote!(#role: Some(#name.into()),));
        let on_error = self.on_error.iter().map(|make| quote!(on_error: Some(#make(#params::MESSAGE)),));
        quote!(#params { into: #into.into(), verbatim: #verbatim, #(#roles)* #(#on_error)* ..Default::default() })
    }
}
