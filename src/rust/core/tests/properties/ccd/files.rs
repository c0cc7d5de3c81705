use crate::treefile::mangle;
use jointasr_core::ccd::{
    Collected, Kind, Reading, annotate, greedy_consensus, overview, read_files,
};
use jointasr_core::treefile::TreeFile;
use jointasr_core::{Job, Result};

fn read(text: &[u8], skip_damaged: bool) -> Result<Collected> {
    let open = |_| TreeFile::from_reader("test", std::io::Cursor::new(text.to_vec()));
    let reading = Reading { burnin: vec![0.1], skip_damaged, ..Reading::default() };
    Ok(read_files(open, &reading, &Job::default())?.0)
}

/// Set `JOINTASR_FUZZ` to the number of files for a long run.
#[test]
fn mangled_samples_give_a_distribution_or_an_error() {
    const FILES: [&str; 3] = [
        "#NEXUS\nbegin trees;\ntranslate 1 a,2 'b c',3 d,4 e;\ntree x = [&R] ((1[&r={1,2}]:1,2:1)[&h=\"x\"]:1,(3:1)4:1);\n\
         tree y = ((1:1,3:[&r={3,4},h=y]1):1,(2:1,4:1):1);\ntree z = (1:1,(3:1,(2:1,4:1):1):1);\nend;",
        "n\ttree\n0\t((a:1,b:1)[&index=1]:1,(c:1)d:1);\n1\t((a:1,c:1):1,(b:1,d:0):1);\n2\t((a:1,c:1):1,(b:1,d:0):1);\n",
        "(a,b,(c,(d,e)));\n((a,c),b,(d,e));\n(a,(b,c,d),e);\n",
    ];
    let n: usize = std::env::var("JOINTASR_FUZZ").map_or(6000, |n| n.parse().unwrap());
    let use_sample = |collected: Collected| {
        let job = Job::default();
        let sample = collected.sample(&job).unwrap();
        overview(&sample, Kind::Ccd0).unwrap();
        let is_text: Vec<bool> =
            collected.columns.iter().map(|column| !column.levels.is_empty()).collect();
        annotate(
            &sample,
            collected.rooted,
            &greedy_consensus(&sample).unwrap(),
            &is_text,
            true,
            0.95,
        )
        .unwrap();
    };
    assert!(FILES.iter().all(|file| read(file.as_bytes(), false).unwrap().n_trees == 3));
    let n_read = (0..n)
        .filter_map(|seed| read(&mangle(FILES[seed % 3], seed), seed % 2 == 0).ok())
        .map(use_sample)
        .count();
    assert!(n_read > n / 5);
}
