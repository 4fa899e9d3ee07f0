//! Writes settings as Rust.

use bevy::{
    math::Affine2,
    prelude::*,
    reflect::{PartialReflect, ReflectRef},
};

use super::catalog::effects;

/// The entity's effects as a bundle, in Rust. It leaves out the fields that have their default, and
/// loads files from an `AssetServer` that is named `assets`.
pub fn rust_source(entity: EntityRef) -> String {
    let components = effects().into_iter().filter_map(|effect| {
        let (value, default) = ((effect.get)(entity)?, (effect.default)());
        Some(format!(
            "    {},\n",
            component(&effect.name, &*value, &*default)
        ))
    });
    format!("(\n{})", components.collect::<String>())
}

fn component(name: &str, value: &dyn PartialReflect, default: &dyn PartialReflect) -> String {
    let (own, usual) = (fields(value), fields(default));
    if own.is_empty() && matches!(value.reflect_ref(), ReflectRef::Struct(_)) {
        return name.into();
    }
    if own == usual && !matches!(value.reflect_ref(), ReflectRef::Enum(_)) {
        return format!("{}::default()", name.replace('<', "::<"));
    }
    if !matches!(value.reflect_ref(), ReflectRef::Struct(_)) {
        return expression(value);
    }
    let mut changed: Vec<_> = own
        .iter()
        .filter(|field| !usual.contains(field))
        .cloned()
        .collect();
    if changed.len() < own.len() {
        changed.push("..default()".into());
    }
    format!("{name} {{ {} }}", changed.join(", "))
}

fn expression(value: &dyn PartialReflect) -> String {
    if let Some(literal) = literal(value) {
        return literal;
    }
    let (name, parts) = (
        value.reflect_type_ident().unwrap_or_default(),
        fields(value).join(", "),
    );
    match value.reflect_ref() {
        ReflectRef::Struct(_) if value.reflect_type_path().starts_with("glam::") => {
            let numbers = fields(value)
                .into_iter()
                .map(|field| field["x: ".len()..].to_owned());
            format!("{name}::new({})", numbers.collect::<Vec<_>>().join(", "))
        }
        ReflectRef::Struct(_) => format!("{name} {{ {parts} }}"),
        ReflectRef::TupleStruct(_) => format!("{name}({parts})"),
        ReflectRef::Array(_) => format!("[{parts}]"),
        ReflectRef::Enum(variant) => {
            let path = format!("{name}::{}", variant.variant_name()).replace("Option::", "");
            match (variant.field_len(), variant.name_at(0)) {
                (0, _) => path,
                (_, None) => format!("{path}({parts})"),
                (_, Some(_)) => format!("{path} {{ {parts} }}"),
            }
        }
        _ => format!("{value:?}"),
    }
}

/// Each with its name, if it has one.
fn fields(value: &dyn PartialReflect) -> Vec<String> {
    let named = |name: Option<&str>, field| {
        name.map_or(String::new(), |name| format!("{name}: ")) + &expression(field)
    };
    match value.reflect_ref() {
        ReflectRef::Struct(parts) => parts
            .iter_fields()
            .map(|(name, field)| named(Some(name), field))
            .collect(),
        ReflectRef::TupleStruct(parts) => parts.iter_fields().map(expression).collect(),
        ReflectRef::Array(parts) => parts.iter().map(expression).collect(),
        ReflectRef::Enum(parts) => parts
            .iter_fields()
            .map(|field| named(field.name(), field.value()))
            .collect(),
        _ => Vec::new(),
    }
}

/// Returns the source text for the types that are not written by their fields.
fn literal(value: &dyn PartialReflect) -> Option<String> {
    let infinite = value
        .try_downcast_ref::<f32>()
        .filter(|number| number.is_infinite());
    let infinite = infinite.map(|&number| {
        if number > 0.0 {
            "f32::INFINITY"
        } else {
            "f32::NEG_INFINITY"
        }
        .into()
    });
    let color = value.try_downcast_ref().map(|color: &Color| {
        let [red, green, blue, alpha] = color.to_linear().to_f32_array();
        format!("Color::linear_rgba({red:?}, {green:?}, {blue:?}, {alpha:?})")
    });
    let transform = (value.try_downcast_ref()).map(|transform: &Affine2| {
        format!(
            "bevy::math::Affine2::from_cols_array(&{:?})",
            transform.to_cols_array()
        )
    });
    let asset = file::<Image>(value).or(file::<Shader>(value));
    #[cfg(feature = "tessellation")]
    let asset = asset.or(file::<crate::prelude::Patches>(value));
    infinite.or(color).or(transform).or(asset)
}

fn file<A: Asset>(value: &dyn PartialReflect) -> Option<String> {
    let handle = value.try_downcast_ref::<Handle<A>>()?;
    Some(match handle.path() {
        Some(path) => format!("assets.load({:?})", path.to_string()),
        None if *handle == Handle::default() => "default()".into(),
        None => "todo!(\"this was made in code\")".into(),
    })
}
