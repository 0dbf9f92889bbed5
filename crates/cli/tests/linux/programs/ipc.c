#include "show.h"
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

int main(void) {
    struct shmid_ds segment;
    int id = shmget(IPC_PRIVATE, 5000, 0640);
    char *shared = shmat(id, 0, 0);
    SHOW(shmctl(id, IPC_STAT, &segment) ?: shmctl(id, IPC_RMID, 0));
    dprintf(1, "%zu %o %d %d\n", segment.shm_segsz, segment.shm_perm.mode, (int)segment.shm_nattch, segment.shm_cpid == getpid());
    SHOW(IN_CHILD(strcpy(shared + 4096, "shared")));
    TEXT(shared + 4096);
    SHOW((long)shmat(id, shared, 0));
    SHOW((long)shmat(id, 0, SHM_REMAP));
    SHOW(shmdt(shared) ?: shmdt(shared));

    unsigned short values[] = {1, 300};
    struct semid_ds set;
    id = semget(IPC_PRIVATE, 2, 0600);
    SHOW(semctl(id, 0, SETALL, values) ?: semop(id, &(struct sembuf){1, -44, 0}, 1) ?: semctl(id, 1, GETVAL));
    SHOW(semtimedop(id, &(struct sembuf){0, -2, 0}, 1, &(struct timespec){0, 1000}));
    SHOW(semctl(id, 0, SETVAL, 9) ?: semctl(id, 0, GETALL, values) ?: values[0]);
    SHOW(semctl(id, 0, IPC_STAT, &set) ?: set.sem_nsems * 10 + (llabs(set.sem_otime - time(0)) < 100));
    SHOW(semctl(id, 0, IPC_RMID));

    struct { long kind; char text[8]; } message = {258, "queued"}, received = {0};
    struct msqid_ds queue;
    id = msgget(IPC_PRIVATE, 0600);
    SHOW(msgsnd(id, &message, 7, 0) ?: msgctl(id, IPC_STAT, &queue) ?: queue.msg_qnum);
    SHOW(msgrcv(id, &received, 8, 1, IPC_NOWAIT));
    SHOW(msgrcv(id, &received, 8, -300, 0) * 1000 + received.kind);
    TEXT(received.text);
    SHOW(msgctl(id, IPC_RMID, 0));
}
