#define_import_path bevy_shadecraft::projector::paint

// Projectors as paint. Without `PROJECTORS`, these functions do nothing.

#import bevy_pbr::pbr_types::PbrInput

#ifdef PROJECTORS
#import bevy_shadecraft::{
    bevy_internals::mesh_label::{mesh_class, with_class},
    projector::beams::{beams, sample_projector},
}
#endif

// The last word of the G-buffer has flags that Bevy does not use. They take the mesh's class, and
// whether the pixel has its paint.
const CLASS_SHIFT: u32 = 27u;
const PAINTED_BIT: u32 = 0x80000000u;

fn apply_paint(surface: ptr<function, PbrInput>) {
#ifdef PROJECTORS
    let count = beams.paint_count;
    for (var index = 0u; index < count; index++) {
        let paint = sample_projector(index, *surface).color;
        let own = (*surface).material;
        let bare = 1.0 - paint.a;
        (*surface).material.base_color = vec4(own.base_color.rgb * bare + paint.rgb, own.base_color.a);
        // The emissive colour also holds what a cube map reflects.
        (*surface).material.emissive = vec4(own.emissive.rgb * bare, own.emissive.a);
        (*surface).material.metallic *= bare;
    }
#endif
}

// What to add to that word after `apply_paint`.
fn painted_mark(surface: PbrInput) -> u32 {
#ifdef PROJECTORS
    return PAINTED_BIT | (mesh_class(surface.flags) << CLASS_SHIFT);
#else
    return 0u;
#endif
}

// For a surface from the G-buffer. It has no paint yet if its material calls Bevy's `deferred_output`.
fn finish_painting(surface: ptr<function, PbrInput>, last_word: u32) {
#ifdef PROJECTORS
    (*surface).flags = with_class((*surface).flags, (last_word >> CLASS_SHIFT) & 7u);
    if (last_word & PAINTED_BIT) == 0u {
        apply_paint(surface);
    }
#endif
}
