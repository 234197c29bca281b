import click
def run(a):
    from quantize.batch.plan import plan_jobs
    from quantize.batch.work import run_job
    from quantize.options import Options
    print(run_job(plan_jobs([a[0]],'/tmp/x/o.png',16,None)[0],Options(int(a[1])),True));return 0
