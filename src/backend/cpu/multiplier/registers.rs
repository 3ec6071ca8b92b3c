//! Registers of scalars, on any instruction set. A step of 32 lanes is a run of them.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable, cast, cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use crate::graph::LANES;
use crate::matrix::{Scalar, ScalarKind};

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub enum Isa {
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
    /// For one vector, only the plain walker runs.
    Plain,
    /// Registers as wide as those of AVX-512, in scalar code, so that every processor tests that width.
    #[cfg(test)]
    Wide,
}

impl Isa {
    /// The best comes first.
    pub fn available() -> impl Iterator<Item = Self> {
        [
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            pulp::aarch64::Neon::try_new().map(Self::Neon),
            Some(Self::Plain),
            #[cfg(test)]
            Some(Self::Wide),
        ]
        .into_iter()
        .flatten()
    }

    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::Plain)
    }

    /// Runs a loop that is compiled for this instruction set. With none, registers of 128 bits are emulated.
    #[inline]
    pub fn vectorize<W: WithSimd>(self, work: W) -> W::Output {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(simd) => Simd::vectorize(simd, work),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(simd) => Simd::vectorize(simd, work),
            #[cfg(target_arch = "aarch64")]
            Self::Neon(simd) => Simd::vectorize(simd, work),
            Self::Plain => pulp::Scalar128b.vectorize(work),
            #[cfg(test)]
            Self::Wide => pulp::Scalar512b.vectorize(work),
        }
    }

    /// How many scalars a register holds.
    pub fn register_width<T>(self) -> usize {
        struct RegisterBytes;
        impl WithSimd for RegisterBytes {
            type Output = usize;

            fn with_simd<S: Simd>(self, _: S) -> usize {
                size_of::<S::u32s>()
            }
        }
        self.vectorize(RegisterBytes) / size_of::<T>()
    }

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "AVX2",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "NEON",
            Self::Plain => "no SIMD",
            #[cfg(test)]
            Self::Wide => "512 bits in scalar code",
        }
    }
}

/// The operations on registers of `T`. A register is kept as plain bits, so that one loop serves every scalar.
#[derive(Clone, Copy)]
pub struct Registers<S, T>(pub S, PhantomData<T>);

impl<S: Simd, T: Scalar> Registers<S, T> {
    /// The lanes of a register, and the registers of a step.
    pub const WIDTH: usize = size_of::<S::u32s>() / size_of::<T>();
    pub const COUNT: usize = LANES / Self::WIDTH;

    /// For each 32-bit word of a step, the bit of its lane.
    const LANE_BITS: [u32; 4 * LANES] = {
        let (mut bits, mut word) = ([0; 4 * LANES], 0);
        while word < LANES * size_of::<T>() / 4 {
            bits[word] = 1 << (word * 4 / size_of::<T>());
            word += 1;
        }
        bits
    };

    pub fn new(simd: S) -> Self {
        Self(simd, PhantomData)
    }

    /// Register `v` of a step.
    #[inline(always)]
    pub fn load(self, step: &[T; LANES], v: usize) -> S::u32s {
        read(step, v)
    }

    #[inline(always)]
    pub fn store(self, step: &mut [T; LANES], v: usize, register: S::u32s) {
        write(step, v, register);
    }

    #[inline(always)]
    pub fn store_all(self, step: &mut [T; LANES], all: &[S::u32s]) {
        for (v, &register) in all.iter().enumerate() {
            self.store(step, v, register);
        }
    }

    /// Register `v` of the step whose lanes `at` gives.
    #[inline(always)]
    pub fn gather(self, v: usize, at: impl Fn(usize) -> T) -> S::u32s {
        let mut lanes = [T::zero(); LANES / 2];
        for (lane, place) in lanes[..Self::WIDTH].iter_mut().enumerate() {
            *place = at(v * Self::WIDTH + lane);
        }
        read(&lanes, 0)
    }

    /// Zeroes the lanes of register `v` that a step's `mask` lacks.
    #[inline(always)]
    pub fn keep(self, register: S::u32s, v: usize, mask: u32) -> S::u32s {
        let (simd, bits) = (self.0, read(&Self::LANE_BITS, v));
        simd.select_u32s(
            simd.equal_u32s(simd.and_u32s(simd.splat_u32s(mask), bits), bits),
            register,
            Zeroable::zeroed(),
        )
    }

    /// Fewer numbers than a register holds, and then zeroes.
    #[inline(always)]
    pub fn load_partly(self, numbers: &[T]) -> S::u32s {
        self.0.partial_load_u32s(cast_slice(numbers))
    }

    #[inline(always)]
    pub fn store_partly(self, numbers: &mut [T], register: S::u32s) {
        self.0.partial_store_u32s(cast_slice_mut(numbers), register);
    }

    #[inline(always)]
    pub fn splat(self, number: T) -> S::u32s {
        self.gather(0, |_| number)
    }

    #[inline(always)]
    pub fn add(self, a: S::u32s, b: S::u32s) -> S::u32s {
        match T::KIND {
            ScalarKind::F32 | ScalarKind::C32 => cast(self.0.add_f32s(cast(a), cast(b))),
            ScalarKind::F64 | ScalarKind::C64 => cast(self.0.add_f64s(cast(a), cast(b))),
        }
    }

    #[inline(always)]
    pub fn mul_add(self, a: S::u32s, b: S::u32s, c: S::u32s) -> S::u32s {
        match T::KIND {
            ScalarKind::F32 => cast(self.0.mul_add_f32s(cast(a), cast(b), cast(c))),
            ScalarKind::F64 => cast(self.0.mul_add_f64s(cast(a), cast(b), cast(c))),
            ScalarKind::C32 => cast(self.0.mul_add_c32s(cast(a), cast(b), cast(c))),
            ScalarKind::C64 => cast(self.0.mul_add_c64s(cast(a), cast(b), cast(c))),
        }
    }
}

/// Register `v` of some plain data. bytemuck's casts of slices would leave checks of alignment in the loops.
#[inline(always)]
pub fn read<R: Pod, D: Pod>(data: &[D], v: usize) -> R {
    assert!(v < size_of_val(data) / size_of::<R>());
    // SAFETY: the register lies inside the data, and any bits are a register.
    unsafe { data.as_ptr().cast::<R>().add(v).read_unaligned() }
}

#[inline(always)]
pub fn write<R: Pod, D: Pod>(data: &mut [D], v: usize, register: R) {
    assert!(v < size_of_val(data) / size_of::<R>());
    // SAFETY: the register lies inside the data, and any bits are plain data.
    unsafe { data.as_mut_ptr().cast::<R>().add(v).write_unaligned(register) }
}

/// Asks for a cache line ahead of its use. The address may be any.
#[inline(always)]
pub fn prefetch<D>(address: *const D) {
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
