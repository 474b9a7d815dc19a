/* A room of one resistance and one capacitance, as a co-simulation FMU. Compile with -DFMI=1, 2 or 3.
 *
 * Its plant gives GAIN watts for each kelvin outside the band, which is settled at the start of a step; the step is then
 * solved exactly. Every quantity is offered in several units, each under its own value reference.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define LOSS 50.0     /* W/K */
#define CAPACITY 2e6  /* J/K */
#define GAIN 450.0    /* W/K */
#define PERSON 100.0  /* W */
#define OUTDOOR 5.0   /* degC */

enum { HEAT, COOL, AIR, OUT };                              /* Plus 0 for degC, 10 for K, 20 for degF. */
enum { PEOPLE = 30, FAULT, STEP_J, TOTAL_J, TOTAL_KWH, WATT, KILOWATT, NEGATIVE_WATT, SHARE, PERCENT, HOURS, END };

typedef struct { double v[END]; } Room;

static void *create(void) {
    Room *room = calloc(1, sizeof(Room));
    room->v[HEAT] = 18, room->v[COOL] = 28, room->v[AIR] = 15, room->v[OUT] = OUTDOOR;
    room->v[SHARE] = 0.4, room->v[PERCENT] = 40;
    return room;
}

static double get(Room *room, unsigned r) {
    double value = room->v[r < 30 ? r % 10 : r];
    return r / 10 == 1 ? value + 273.15 : r / 10 == 2 ? value * 1.8 + 32 : value;
}

static void set(Room *room, unsigned r, double value) {
    room->v[r < 30 ? r % 10 : r] = r / 10 == 1 ? value - 273.15 : r / 10 == 2 ? (value - 32) / 1.8 : value;
}

static int begin(Room *room, double now) {
    room->v[HOURS] = now / 3600;
    return 0;
}

static int step(Room *room, double now, double span) {
    double *v = room->v;
    if (fabs(now / 3600 - v[HOURS]) > 1e-9) return 3;
    if (v[FAULT] && fmod(now, 86400) >= 7200) {
        puts("the boiler has burst"), fflush(stdout);
        if (v[FAULT] == 1) abort();
        if (v[FAULT] == 2) return 3;
        v[AIR] = NAN;
    }
    int heats = v[AIR] < v[HEAT];
    double gain = heats || v[AIR] > v[COOL] ? GAIN : 0, target = heats ? v[HEAT] : v[COOL];
    double settled = (LOSS * OUTDOOR + gain * target + PERSON * v[PEOPLE]) / (LOSS + gain);
    double tau = CAPACITY / (LOSS + gain), left = exp(-span / tau);
    v[STEP_J] = heats * GAIN * ((target - settled) * span - (v[AIR] - settled) * tau * (1 - left));
    v[AIR] = settled + (v[AIR] - settled) * left;
    v[TOTAL_J] += v[STEP_J], v[TOTAL_KWH] = v[TOTAL_J] / 3.6e6;
    v[WATT] = heats * GAIN * (target - v[AIR]), v[KILOWATT] = v[WATT] / 1000, v[NEGATIVE_WATT] = -v[WATT];
    return begin(room, now + span);
}

#define ACCESS(getter, setter, type) \
    int getter(Room *room, unsigned *r, size_t n, type *x) { while (n--) x[n] = get(room, r[n]); return 0; } \
    int setter(Room *room, unsigned *r, size_t n, type *x) { while (n--) set(room, r[n], x[n]); return 0; }

#if FMI == 1
ACCESS(room_fmiGetReal, room_fmiSetReal, double)
ACCESS(room_fmiGetInteger, room_fmiSetInteger, int)
void *room_fmiInstantiateSlave() { return create(); }
int room_fmiInitializeSlave(Room *room, double start) { return begin(room, start); }
int room_fmiDoStep(Room *room, double now, double span) { return step(room, now, span); }
int room_fmiTerminateSlave() { return 0; }
void room_fmiFreeSlaveInstance(Room *room) { free(room); }
#elif FMI == 2
ACCESS(fmi2GetReal, fmi2SetReal, double)
ACCESS(fmi2GetInteger, fmi2SetInteger, int)
void *fmi2Instantiate() { return create(); }
int fmi2SetupExperiment(Room *room, int has_tolerance, double tolerance, double start) { return begin(room, start); }
int fmi2EnterInitializationMode() { return 0; }
int fmi2ExitInitializationMode() { return 0; }
int fmi2DoStep(Room *room, double now, double span) { return step(room, now, span); }
int fmi2Terminate() { return 0; }
void fmi2FreeInstance(Room *room) { free(room); }
#else
ACCESS(fmi3GetFloat64, fmi3SetFloat64, double)
ACCESS(fmi3GetInt32, fmi3SetInt32, int)
void *fmi3InstantiateCoSimulation() { return create(); }
int fmi3EnterInitializationMode(Room *room, _Bool has_tolerance, double tolerance, double start) {
    return begin(room, start);
}
int fmi3ExitInitializationMode() { return 0; }
int fmi3DoStep(Room *room, double now, double span, _Bool no_return, _Bool *event, _Bool *end) {
    *end = room->v[FAULT] == 4;
    return step(room, now, span);
}
int fmi3Terminate() { return 0; }
void fmi3FreeInstance(Room *room) { free(room); }
#endif
