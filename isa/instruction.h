/* A static SASS instruction, decoded once: what kind of work it is and which registers it really touches.
 * It holds nothing that depends on a GPU's config. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define WS_LANES 32
#define WS_ALL_LANES 0xffffffffU

/* Timing classes. A comment in brackets names the payload (traces/stream.h) that a record may carry; a
 * record without its payload issues and has no other effect. */
typedef enum {
  WS_OP_NOP,             /* NOP, YIELD, CCTL, UTMACCTL, WARPGROUP.ARRIVE, PMTRIG... */
  WS_OP_FP32,            /* FADD, FMUL, FFMA */
  WS_OP_FP16,            /* HADD2, HFMA2, HMUL2 */
  WS_OP_IMAD,            /* IMAD, IDP, VIADD, XMAD: integer work on the multiplier */
  WS_OP_ALU,             /* IADD3, LOP3, SHF, LEA, MOV, SEL, PRMT, xSETP, FMNMX, I2FP, F2FP, VOTE, CS2R... */
  WS_OP_FP64,            /* DADD, DMUL, DFMA, DSETP, and conversions from or to 64 bits */
  WS_OP_SFU,             /* MUFU, F2I, I2F, F2F, FRND, POPC, FLO, BREV, FCHK */
  WS_OP_UNIFORM,         /* the uniform datapath: UIADD3, UMOV, ULDC, R2UR, VOTEU... */
  WS_OP_SPECIAL,         /* S2R, S2UR, B2R, BMOV: variable latency, no memory */
  WS_OP_BRANCH,          /* BRA, BRX, JMP, CALL, RET, BSYNC, WARPSYNC, BREAK */
  WS_OP_CONVERGE,        /* BSSY, SSY, PBK, ENDCOLLECTIVE: the branch unit, never a jump */
  WS_OP_EXIT,            /* a warp ends with its stream, not with this */
  WS_OP_SLEEP,           /* NANOSLEEP [value: nanoseconds]; NANOSLEEP.SYNCS is a NOP */
  WS_OP_SHUFFLE,         /* SHFL, MATCH, REDUX, MOVM */
  WS_OP_CONSTANT,        /* LDC, LDCU [access, optional: address = bank << 16 | offset] */
  WS_OP_LOAD,            /* LDG, LDS, LDL, LD, LDSM, textures [access, then an optional await] */
  WS_OP_STORE,           /* STG, STS, STL, ST, STSM, STAS [access, then for STAS an mbarrier update] */
  WS_OP_ATOMIC,          /* ATOMG, ATOMS, ATOM, RED, REDG [access, then an optional await] */
  WS_OP_MEMBAR,          /* MEMBAR, FENCE: waits for the warp's earlier stores */
  WS_OP_ASYNC_COPY,      /* LDGSTS [global access, then an optional shared access] */
  WS_OP_ASYNC_COMMIT,    /* LDGDEPBAR, UTMACMDFLUSH: closes a group of LDGSTS or of TMA stores */
  WS_OP_ASYNC_WAIT,      /* DEPBAR: until at most `immediate` groups are pending */
  WS_OP_ASYNC_ARRIVE,    /* ARRIVES.LDGSTSBAR [mbarrier updates], applied when earlier LDGSTS have landed */
  WS_OP_BARRIER,         /* BAR [barrier; without it, barrier 0 and the whole CTA] */
  WS_OP_CLUSTER_ARRIVE,  /* UCGABAR_ARV */
  WS_OP_CLUSTER_WAIT,    /* UCGABAR_WAIT */
  WS_OP_MBARRIER_INIT,   /* SYNCS.EXCH [mbarrier updates: `arrivals` is the count to expect] */
  WS_OP_MBARRIER_ARRIVE, /* SYNCS.ARRIVE, ATOMS.ARRIVE [mbarrier updates] */
  WS_OP_CLAIM,           /* UGETNEXTWORKID: cluster launch control's try_cancel [claim] */
  WS_OP_MBARRIER_WAIT,   /* SYNCS.PHASECHK [mbarrier wait]: its result is ready when the phase has ended */
  WS_OP_TMA_LOAD,        /* UTMALDG, UBLKCP.S.G, UBLKCP.S.S [transfer] */
  WS_OP_TMA_STORE,       /* UTMASTG, UBLKCP.G.S [transfer] */
  WS_OP_TMA_REDUCE,      /* UTMAREDG, UBLKRED [transfer] */
  WS_OP_TMA_PREFETCH,    /* UTMAPF, UBLKPF [transfer] */
  WS_OP_SET_REGISTERS,   /* USETMAXREG: `immediate` registers a thread */
  WS_OP_MMA,             /* HMMA, IMMA, QMMA, OMMA, DMMA, BMMA */
  WS_OP_WGMMA,           /* HGMMA, IGMMA, QGMMA */
  WS_OP_WGMMA_WAIT,      /* WARPGROUP.DEPBAR: until at most `immediate` groups are pending */
  WS_OP_TC_MMA,          /* UTCHMMA, UTCIMMA, UTCQMMA, UTCOMMA [tcgen05 shape] */
  WS_OP_TC_COPY,         /* UTCCP, UTCSHIFT [value: bytes read from shared memory] */
  WS_OP_TC_COMMIT,       /* UTCBAR [commit] */
  WS_OP_TMEM_ALLOC,      /* UTCATOMSWS [value: columns; positive takes them, negative returns them] */
  WS_OP_TMEM_LOAD,       /* LDTM: `width` bytes a lane */
  WS_OP_TMEM_STORE,      /* STTM: `width` bytes a lane */
  WS_OP_GRID_TRIGGER,    /* PREEXIT: lets a programmatic dependent start */
  WS_OP_GRID_WAIT,       /* ACQBULK: until the kernels before it in its stream have ended */
  WS_OP_COUNT,
} WsOp;

typedef enum {
  WS_SPACE_GLOBAL,
  WS_SPACE_SHARED,  /* an offset in this CTA's shared memory */
  WS_SPACE_LOCAL,   /* an offset in each thread's own frame */
  WS_SPACE_CLUSTER, /* another CTA's shared memory: rank << 24 | offset */
  WS_SPACE_CONSTANT,
  WS_SPACE_GENERIC, /* static instructions only: each access names its own space */
} WsSpace;

/* Tensor-core input types. */
typedef enum {
  WS_TYPE_F16,
  WS_TYPE_BF16,
  WS_TYPE_TF32,
  WS_TYPE_F64,
  WS_TYPE_S8,
  WS_TYPE_S4,
  WS_TYPE_B1,
  WS_TYPE_FP8,   /* e4m3, e5m2, and narrower floats held in bytes */
  WS_TYPE_MXFP8, /* block-scaled */
  WS_TYPE_FP4,   /* block-scaled nvfp4 and mxfp4 */
  WS_TYPE_COUNT,
} WsType;

typedef enum {
  WS_FLAG_UNKNOWN = 1 << 0,     /* not in the opcode tables: `op` is a guess */
  WS_FLAG_HALF_RATE = 1 << 1,   /* two passes through its pipe: IMAD.WIDE, IMAD.HI, FFMA2 */
  WS_FLAG_BYPASS_L1 = 1 << 2,   /* .BYPASS, .STRONG.GPU, .STRONG.SYS */
  WS_FLAG_STRONG = 1 << 3,      /* .STRONG.GPU, .STRONG.SYS; on MEMBAR, a scope wider than the CTA */
  WS_FLAG_EVICT_FIRST = 1 << 4, /* .EF */
  WS_FLAG_MATRIX = 1 << 5,      /* LDSM, STSM: 16-byte rows named by the first 2 * `width` lanes */
  WS_FLAG_ARRIVE_ONLY = 1 << 6, /* BAR.ARV */
  WS_FLAG_COMMIT = 1 << 7,      /* a wgmma that closes its group */
  WS_FLAG_SPARSE = 1 << 8,      /* 2:4; the shape's k is the dense-equivalent one */
  WS_FLAG_HALF_ACCUMULATOR = 1 << 9,
  WS_FLAG_A_NOT_SHARED = 1 << 10,     /* A is in registers (wgmma) or in TMEM (tcgen05) */
  WS_FLAG_CTA_PAIR = 1 << 11,         /* .2CTA */
  WS_FLAG_CONSTANT_OPERAND = 1 << 12, /* reads c[bank][offset]: see `constant` */
  WS_FLAG_CONTROL = 1 << 13,          /* `control` is the compiler's own */
  WS_FLAG_LISTED = 1 << 14,       /* from a tracer's register list: predicates and constants are guesses */
  WS_FLAG_PREFETCH_128 = 1 << 15, /* .LTC128B: an L2 miss fetches its whole line */
  WS_FLAG_COMPARE_SWAP = 1 << 16, /* .CAS, .CAST */
  WS_FLAG_COUNT_LANES = 1 << 17,  /* ATOMS.POPC.INC: lanes with one address are one update */
  WS_FLAG_DROP = 1 << 18,         /* mbarrier.arrive_drop: later phases expect fewer arrivals */
  WS_FLAG_TEXTURE = 1 << 19,      /* goes through the texture unit: TEX, TLD, SULD, SUST... */
} WsInstructionFlag;

/* One numbering for all register files. Zero registers and PT are never listed. */
enum {
  WS_REGISTER_R0 = 0,
  WS_REGISTER_UR0 = 256,
  WS_REGISTER_P0 = 512,
  WS_REGISTER_UP0 = 520,
  WS_REGISTER_COUNT = 528,
};

typedef struct {
  uint16_t first;
  uint8_t count;
  uint8_t slot; /* a general source's operand position (0 to 2: A, B, C), which the reuse bits refer to */
} WsRegisterRange;

#define WS_NO_COUNTER 7

typedef struct {
  uint8_t stall;         /* cycles before the warp's next issue */
  bool yield;            /* prefer another warp next */
  uint8_t write_counter; /* 0 to 5, or WS_NO_COUNTER */
  uint8_t read_counter;
  uint8_t wait_mask;
  uint8_t reuse_mask; /* by operand slot */
} WsControl;

typedef struct {
  uint16_t m, n, k;
  uint8_t type; /* WsType */
} WsMmaShape;

#define WS_MAX_WRITES 4
#define WS_MAX_READS 8

typedef struct {
  uint32_t pc;
  uint32_t flags; /* WsInstructionFlag */
  uint8_t op;     /* WsOp */
  uint8_t space;  /* WsSpace, for memory instructions */
  uint16_t width; /* bytes a lane */
  uint8_t write_count, read_count;
  WsRegisterRange writes[WS_MAX_WRITES];
  WsRegisterRange reads[WS_MAX_READS]; /* the guard predicate included */
  WsControl control;
  WsMmaShape shape;     /* WS_OP_MMA and WS_OP_WGMMA; a tcgen05 shape is in the payload */
  uint8_t wait_counter; /* the SBn that a DEPBAR names, or WS_NO_COUNTER */
  uint32_t constant;    /* bank << 16 | offset */
  int32_t immediate;
  uint32_t source_line;    /* 0 if unknown */
  const char *source_file; /* NULL if unknown; owned by the table's owner, as `text` is */
  const char *inlined_at;  /* "file:line" of the outermost call, in inlined code; else NULL */
  const char *text;        /* "@P0 LDG.E.64 R2, desc[UR4][R2.64]" */
} WsInstruction;

static inline WsControl ws_control_from_encoding(uint64_t high_word) {
  return (WsControl){.stall = high_word >> 41 & 15,
                     .yield = !(high_word >> 45 & 1),
                     .write_counter = high_word >> 46 & 7,
                     .read_counter = high_word >> 49 & 7,
                     .wait_mask = high_word >> 52 & 63,
                     .reuse_mask = high_word >> 58 & 15};
}

static inline unsigned ws_type_bits(WsType type) {
  static const uint8_t bits[WS_TYPE_COUNT] = {16, 16, 32, 64, 8, 4, 1, 8, 8, 4};
  return bits[type];
}
