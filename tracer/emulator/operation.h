/* An instruction in the form that the emulator executes, and the tables that give opcodes their meaning. */
#pragma once

#include "isa/instruction.h"
#include "isa/sass_line.h"
#include "tracer/emulator/formats.h"

/* The modifiers that some semantic function tests with WS_HAS. Types, comparisons and roundings are apart. */
// clang-format off
#define WS_MODIFIERS(M) \
  M(32) M(64) M(128) M(256) M(2) M(4) M(EX) M(HI) M(WIDE) M(SX32) M(L) M(W) M(SH) M(PAND) \
  M(AND) M(OR) M(XOR) M(ADD) M(SUM) M(MIN) M(MAX) M(INC) M(DEC) M(CAS) M(CAST) M(POPC) M(H_AND) \
  M(FTZ) M(FMZ) M(SAT) M(SATFINITE) M(RELU) M(NAN) M(XORSIGN) M(BF) M(MAXABS) M(MINABS) \
  M(D2) M(D4) M(D8) M(M2) M(M4) M(M8) M(BF16_V2) M(ISAT) \
  M(RCP) M(RSQ) M(SQRT) M(EX2) M(LG2) M(SIN) M(COS) M(TANH) M(RCP64H) M(RSQ64H) \
  M(PACK_B) M(UNPACK_B) M(UNPACK_B_MERGE_C) M(MERGE_C) M(B1) M(B2) M(B3) M(2A) M(ACC) \
  M(ALL) M(ANY) M(UP) M(DOWN) M(BFLY) M(DIV) M(CONV) M(CLEAR) M(COLLECTIVE) M(EXCLUSIVE) \
  M(ARV) M(RED) M(SYNCS) M(STRONG) M(MMIO) M(GPU) M(SYS) M(ZFILL) M(MT88) M(S) M(D) \
  M(A1T0) M(A0T1) M(A0TR) M(A0TX) M(ART0) M(OPTOUT) M(TMASK) M(TRANSCNT) M(ARVCNT) \
  M(MULTICAST) M(2CTA) M(BROADCAST) M(SP) M(SF) M(4X) M(BLOCK16) M(PACK16BIT) M(EXPAND16BIT) \
  M(RS) M(OOB) M(WS) M(ASHIFT) M(STAT) M(IM2COL) M(GATHER4) M(SCATTER4) M(DST_G_BYTE_MASK) M(U4x16P64) M(U6x16P32) \
  M(R) M(LZ) M(LL) M(SCR) M(B) M(G) M(A) M(TRAP) M(IGN)
// clang-format on

#define WS_MODIFIER_ENUM(name) WS_MODIFIER_##name,
typedef enum { WS_MODIFIERS(WS_MODIFIER_ENUM) WS_MODIFIER_COUNT } WsModifier;

#define WS_HAS(op, name) ((bool)((op)->modifiers[WS_MODIFIER_##name / 64] >> WS_MODIFIER_##name % 64 & 1))

/* A comparison is the set of outcomes that make it true. */
enum { WS_LESS = 1, WS_EQUAL = 2, WS_GREATER = 4, WS_UNORDERED = 8 };

typedef enum {
  WS_OPERAND_IMMEDIATE, /* also what a missing operand is: zero */
  WS_OPERAND_REGISTER,
  WS_OPERAND_UNIFORM,
  WS_OPERAND_CONSTANT, /* c[bank][number + uniform + value] */
  WS_OPERAND_ADDRESS,  /* [number + uniform + value], and tmem[..], gdesc[..] and the like */
} WsOperandKind;

/* Which part of a register an operand reads. */
typedef enum {
  WS_PART_WHOLE,
  WS_PART_H0_H0,
  WS_PART_H1_H1,
  WS_PART_H0_H1,
  WS_PART_H0_NH1, /* the upper half negated */
  WS_PART_F32,    /* one float for both halves of a pair */
  WS_PART_LO_HI,
} WsPart;

typedef struct {
  uint64_t value;
  uint8_t kind; /* WsOperandKind */
  uint8_t number, uniform, bank;
  uint8_t part;  /* WsPart */
  uint8_t shift; /* bits below the byte or half that .B1 or .H1 selects; in an address, log2 of .X4 */
  bool negate, absolute, invert;
  bool decimal; /* an immediate that, read as 64 bits, is the upper half of a double */
  bool narrow;  /* an address whose general register is marked .U32 */
} WsEmuOperand;

/* Predicates 0 to 7 are P0 to PT, and 8 to 15 the uniform ones. */
enum { WS_PT = 7, WS_UP0 = 8, WS_UPT = 15, WS_PREDICATE_SINK = 16, WS_PREDICATE_SLOTS };

typedef struct {
  uint8_t number;
  bool invert;
  bool is_sign; /* R4.SIGN and the like: `number` is an index in `sources`, past the counted ones */
} WsPredicate;

typedef struct WsEmuWarp WsEmuWarp;
typedef struct WsEmuOp WsEmuOp;
typedef struct WsVectorSet WsVectorSet;

/* Executes `op` for the lanes in `warp->mask`, which is not empty. */
typedef void WsSemantics(WsEmuWarp *warp, const WsEmuOp *op);

#define WS_MAX_SOURCES 7
#define WS_MAX_CONDITIONS 4

/* The registers of an operation whose results are undefined in the lanes in which any source is. Unused
 * places name a register that nothing else does. */
typedef struct {
  bool simple;
  uint16_t reads[6], writes[2];
} WsValueFlow;

struct WsEmuOp {
  WsSemantics *run;
  WsPredicate guard;
  bool computes; /* it only turns registers into registers: no fault, wait or payload */
  uint8_t source_count, condition_count, format_count;
  uint8_t results[2];                        /* the predicates that it writes, or WS_PREDICATE_SINK */
  WsPredicate conditions[WS_MAX_CONDITIONS]; /* those that it reads; missing ones are !PT */
  uint8_t formats[4];                        /* WsFormat, in the order written */
  uint8_t comparison, rounding;
  WsValueFlow flow;
  uint16_t m, n, k;    /* a shape, for those that have one */
  uint32_t variant;    /* the table's or the prepare function's, for the semantic function alone */
  uint32_t loop;       /* not 0: it may be polling, in the loop that ends at this index */
  bool awaits;         /* a load in or just before such a loop, strong or of shared memory */
  bool contends;       /* a compare-and-swap in such a loop */
  bool takes_round;    /* such a compare-and-swap or load, of global memory */
  bool ordered;        /* other CTAs could tell when it ran, so it waits for those before its own */
  uint32_t pc, target; /* `target` is the index of a label's instruction */
  uint64_t modifiers[(WS_MODIFIER_COUNT + 63) / 64];
  WsEmuOperand destination, sources[WS_MAX_SOURCES];
  WsSmallFormat small_format; /* of a conversion to one */
  const char *text;
};

typedef enum {
  WS_WRITES = 1 << 0,       /* its first operand that is no predicate is a destination */
  WS_ONE_RESULT = 1 << 1,   /* of the predicates before its first source, it writes only the first */
  WS_NO_RESULT = 1 << 2,    /* it writes none of them */
  WS_ALSO_UNIFORM = 1 << 3, /* the same opcode after a U works on uniform registers */
  WS_PAIRED = 1 << 4,       /* an immediate is printed as two numbers */
  WS_ANY_MODIFIER = 1 << 5,
  WS_MAY_POLL = 1 << 6, /* reads memory that another warp may change */
  WS_STORES = 1 << 7,
  WS_ACCESSES = 1 << 8, /* in vector/, where all else only computes: it reads or writes memory */
} WsOpcodeTrait;

typedef struct {
  const char *name; /* may include first modifiers: the longest match is taken */
  WsSemantics *run;
  uint32_t traits; /* WsOpcodeTrait */
  /* All that it may carry, between spaces; any other makes it unsupported. <type>, <compare>, <round> and
   * <shape> stand for all of their kind. */
  const char *modifiers;
  uint32_t variant;
  /* Optional: finishes decoding. False if the form is not supported. */
  bool (*prepare)(WsEmuOp *op, const WsSassLine *line);
} WsOpcodeSemantics;

/* Each family's table ends with an empty row. */
extern const WsOpcodeSemantics ws_special_semantics[], ws_control_semantics[], ws_barrier_semantics[],
    ws_atomic_semantics[], ws_mbarrier_semantics[], ws_copy_group_semantics[], ws_tma_semantics[],
    ws_tma_tensor_semantics[], ws_mma_semantics[], ws_wgmma_semantics[], ws_tcgen05_semantics[],
    ws_tmem_semantics[], ws_sampling_semantics[];

/* How the decoder learns addresses: of a label or a symbol. False if it has none. */
typedef bool WsResolve(const void *context, const char *name, uint64_t *address);

/* `encoding` is the instruction's low word, which has the exact bits of a float immediate; 0 if unknown. What
 * cannot be decoded becomes an operation that faults when it is executed. Returns the opcode's traits. */
uint32_t ws_operation_decode(WsEmuOp *op, const char *text, uint64_t encoding, const WsVectorSet *set,
                             WsResolve *resolve, const void *context);

WsSemantics ws_run_nothing, ws_run_unsupported;
/* The prepare function of minima and maxima. */
bool ws_prepare_extreme(WsEmuOp *op, const WsSassLine *line);
