//! Reads one Rust function as a Salt function: its names, its documentation and its parameters.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Expr, FnArg, Ident, LitStr, Meta, Pat, Result, ReturnType, Token, Type};

use crate::template::Template;

pub struct Function {
    pub ident: Ident,
    /// The name, then its aliases.
    names: Vec<String>,
    pub kinds: Vec<String>,
    pub doc: String,
    pub guest_safe: bool,
    pub pushes: bool,
    pub outputter: Option<String>,
    /// The type behind a leading reference: a built-in's `Context`, or a plugin's driver.
    pub subject: Option<Type>,
    pub is_async: bool,
    fallible: bool,
    /// The Rust function's parameters.
    inputs: Vec<Input>,
    pub template: Option<Template>,
}

#[derive(Clone)]
pub struct Input {
    pub name: String,
    role: Role,
    /// An expression of a type that converts into a `Value`.
    pub default: Option<TokenStream>,
    is_str: bool,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Role {
    Named,
    Rest,
    Kwargs,
}

impl Function {
    /// Removes the attributes that it reads, as the compiler does not know them.
    pub fn read(attrs: &mut Vec<Attribute>, sig: &mut syn::Signature) -> Result<Self> {
        let mut names = vec![name(attrs, sig.ident.unraw().to_string())?];
        names.extend(texts(attrs, "alias")?);
        let mut function = Self {
            ident: sig.ident.clone(),
            names,
            kinds: texts(attrs, "kind")?,
            doc: doc(attrs),
            guest_safe: !remove(attrs, "guest_safe").is_empty(),
            pushes: !remove(attrs, "pushes").is_empty(),
            outputter: texts(attrs, "outputter")?.pop(),
            subject: None,
            is_async: sig.asyncness.is_some(),
            fallible: returns_result(sig),
            inputs: Vec::new(),
            template: None,
        };
        // Salt decides how many parameters a function has.
        attrs.push(syn::parse_quote!(#[allow(clippy::too_many_arguments)]));
        for (index, input) in sig.inputs.iter_mut().enumerate() {
            match input {
                FnArg::Receiver(receiver) if receiver.reference.is_some() => {
                    function.subject = Some(syn::parse_quote!(Self));
                }
                FnArg::Receiver(receiver) => return Err(Error::new_spanned(receiver, "write `&mut self`")),
                FnArg::Typed(typed) => match &*typed.ty {
                    Type::Reference(to) if index == 0 && !is_named(&to.elem, "str") => {
                        function.subject = Some((*to.elem).clone());
                    }
                    _ => function.add(typed)?,
                },
            }
        }
        Ok(function)
    }

    fn add(&mut self, typed: &mut syn::PatType) -> Result<()> {
        let Pat::Ident(pattern) = &*typed.pat else {
            return Err(Error::new_spanned(&typed.pat, "a parameter needs a name that callers can use"));
        };
        let name = name(&mut typed.attrs, pattern.ident.unraw().to_string().trim_start_matches('_').into())?;
        let role = match &*typed.ty {
            ty if is_named(ty, "Rest") => Role::Rest,
            ty if is_named(ty, "Kwargs") => Role::Kwargs,
            _ => Role::Named,
        };
        if self.inputs.last().is_some_and(|last| last.role != Role::Named && last.role >= role) {
            return Err(Error::new_spanned(typed, "the order is: named parameters, `Rest`, `Kwargs`"));
        }
        let default = match remove(&mut typed.attrs, "default").pop() {
            Some(attr) => Some(match attr.parse_args()? {
                Expr::Path(path) if path.path.is_ident("None") => quote!(()),
                expr => quote!(#expr),
            }),
            None => is_named(&typed.ty, "Option").then(|| quote!(())),
        };
        let is_str = matches!(&*typed.ty, Type::Reference(to) if is_named(&to.elem, "str"));
        for attr in remove(&mut typed.attrs, "template") {
            if self.template.replace(Template::parse(&attr, name.clone())?).is_some() {
                return Err(Error::new_spanned(attr, "a function takes one config"));
            }
        }
        self.inputs.push(Input { name, role, default, is_str });
        Ok(())
    }

    /// Each name under `module`, unless it already names a module of its own.
    pub fn names(&self, module: Option<&str>) -> Vec<String> {
        let full = |name: &String| match module {
            Some(module) if !name.contains('.') => format!("{module}.{name}"),
            _ => name.clone(),
        };
        self.names.iter().map(full).collect()
    }

    /// The named parameters, as callers see them.
    pub fn params(&self) -> impl Iterator<Item = Input> {
        let mut params = Vec::new();
        for input in self.inputs.iter().filter(|input| input.role == Role::Named) {
            let Some(template) = self.template.as_ref().filter(|template| template.into == input.name) else {
                params.push(input.clone());
                continue;
            };
            for (role, name) in &template.roles {
                if *name == input.name || self.inputs.iter().all(|other| other.name != *name) {
                    let default = Some(Template::default_of(role));
                    params.push(Input { name: name.clone(), default, ..input.clone() });
                }
            }
        }
        params.into_iter()
    }

    pub fn varargs(&self) -> Option<&str> {
        self.name_of(Role::Rest)
    }

    pub fn kwargs(&self) -> Option<&str> {
        self.name_of(Role::Kwargs)
    }

    fn name_of(&self, role: Role) -> Option<&str> {
        self.inputs.iter().find(|input| input.role == role).map(|input| input.name.as_str())
    }

    /// A call of `owner::function` that takes its arguments out of the map `__args` and gives a `Result<Value>`.
    pub fn call(&self, owner: &TokenStream, subject: Option<TokenStream>) -> TokenStream {
        let ident = &self.ident;
        let arguments =
            subject.into_iter().chain(self.inputs.iter().map(|Input { name, is_str, .. }| {
                if *is_str { quote!(&__args.take::<String>(#name)?) } else { quote!(__args.take(#name)?) }
            }));
        let wait = self.is_async.then(|| quote!(.await));
        let check = self.fallible.then(|| quote!(?));
        quote!(::core::result::Result::Ok(::core::convert::Into::into(
            #owner::#ident(#(#arguments),*) #wait #check
        )))
    }
}

pub fn is_public(visibility: &syn::Visibility) -> bool {
    matches!(visibility, syn::Visibility::Public(_))
}

pub fn returns_result(sig: &syn::Signature) -> bool {
    matches!(&sig.output, ReturnType::Type(_, ty) if is_named(ty, "Result"))
}

/// An expression for an `Option<&'static str>`.
pub fn optional(text: Option<&str>) -> TokenStream {
    match text {
        Some(text) => quote!(::core::option::Option::Some(#text)),
        None => quote!(::core::option::Option::None::<&str>),
    }
}

/// The doc comment, without the fences that only keep rustdoc from running a shell example.
pub fn doc(attrs: &[Attribute]) -> String {
    let (mut lines, mut fenced) = (Vec::new(), false);
    for attr in attrs.iter().filter(|attr| attr.path().is_ident("doc")) {
        let Ok(texts) = strings(attr) else { continue };
        let text = texts.concat();
        let line = text.strip_prefix(' ').unwrap_or(&text);
        if line.starts_with("```") {
            fenced = !fenced;
        } else {
            lines.push(format!("{}{line}", if fenced { "    " } else { "" }).trim_end().to_owned());
        }
    }
    lines.join("\n").trim().to_owned()
}

fn is_named(ty: &Type, name: &str) -> bool {
    matches!(ty, Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == name))
}

fn name(attrs: &mut Vec<Attribute>, otherwise: String) -> Result<String> {
    Ok(texts(attrs, "name")?.pop().unwrap_or(otherwise))
}

fn remove(attrs: &mut Vec<Attribute>, key: &str) -> Vec<Attribute> {
    attrs.extract_if(.., |attr| attr.path().is_ident(key)).collect()
}

fn texts(attrs: &mut Vec<Attribute>, key: &str) -> Result<Vec<String>> {
    Ok(remove(attrs, key).iter().map(strings).collect::<Result<Vec<_>>>()?.concat())
}

/// Reads `#[key = "a"]` and `#[key("a", "b")]` alike.
fn strings(attr: &Attribute) -> Result<Vec<String>> {
    if let Meta::NameValue(syn::MetaNameValue { value, .. }) = &attr.meta {
        return Ok(vec![syn::parse2::<LitStr>(quote!(#value))?.value()]);
    }
    let list = attr.parse_args_with(Punctuated::<LitStr, Token![,]>::parse_terminated)?;
    Ok(list.iter().map(LitStr::value).collect())
}

/// The public functions of an inline module, and the module's items, to add to.
pub fn of_module(module: &mut syn::ItemMod) -> Result<(Vec<Function>, &mut Vec<syn::Item>)> {
    let Some((_, items)) = &mut module.content else {
        return Err(Error::new_spanned(&module.ident, "write the module's functions here, between braces"));
    };
    let mut functions = Vec::new();
    for item in items.iter_mut() {
        if let syn::Item::Fn(item) = item
            && is_public(&item.vis)
        {
            functions.push(Function::read(&mut item.attrs, &mut item.sig)?);
        }
    }
    Ok((functions, items))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(mut item: syn::ItemFn) -> Result<Function> {
        Function::read(&mut item.attrs, &mut item.sig)
    }

    #[test]
    fn names_parameters_and_doc_are_read() {
        let function = read(syn::parse_quote! {
            /// Looks it up.
            ///
            /// ```text
            /// salt '*' m.match os
            /// ```
            #[alias("find", "other.find")]
            pub fn r#match(cx: &Context, r#type: &str, _sig: Option<String>, #[default(3)] n: u32, args: Rest) {}
        })
        .expect("a valid function");
        assert_eq!(function.names(Some("m")), ["m.match", "m.find", "other.find"]);
        assert_eq!(function.doc, "Looks it up.\n\n    salt '*' m.match os");
        let params: Vec<_> = function.params().map(|p| (p.name, p.default.is_some())).collect();
        assert_eq!(params, [("type".into(), false), ("sig".into(), true), ("n".into(), true)]);
        assert_eq!((function.varargs(), function.kwargs()), (Some("args"), None));
        assert!(function.subject.is_some());
    }

    #[test]
    fn a_config_stands_for_the_parameters_that_are_left_out() {
        let function = read(syn::parse_quote! {
            pub fn f(#[template(text = "lines", file, saltenv)] config: &str, test: bool, _saltenv: Value) {}
        })
        .expect("a valid function");
        let names: Vec<_> = function.params().map(|param| param.name).collect();
        assert_eq!(names, ["lines", "file", "test", "saltenv"]);
    }

    #[test]
    fn a_parameter_after_rest_is_refused() {
        let error = read(syn::parse_quote!(
            pub fn f(args: Rest, late: String) {}
        ));
        assert!(error.is_err_and(|error| error.to_string().contains("the order is")));
    }
}
